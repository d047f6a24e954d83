"""The kernel's arguments at this boot and at the next."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..base.errors import UnreadableError
from ..base.kernel_arguments import cgroup_effect, name_and_value, split
from ..model.edits import BOOT_ENTRIES
from ..model.node import Boot
from ..system import clock
from ..system.clients import System
from ..system.deadline import Deadline
from ..system.files import Files

GRUB_CONFIG = "/boot/grub/grub.cfg"
GRUB_SNIPPET = "/etc/default/grub.d/zz-roost.cfg"
_ENTRIES = "/boot/loader/entries"
_GRUB_ENVIRONMENT = "/boot/grub/grubenv"


def parse_grubby(info: str) -> list[tuple[str, ...]]:
    """The arguments of each kernel in the output of grubby --info."""
    values = re.findall(r"^args=(.*?)\r?$", info, re.MULTILINE)
    return [split(value[1:-1] if value.startswith('"') else value) for value in values]


def parse_grub_config(config: str, environment: str = "") -> tuple[str, ...]:
    """The arguments of the entry that GRUB boots by itself."""
    entries = []
    title = ""
    for line in map(str.strip, config.splitlines()):
        words = split(line)
        if words[:1] == ("menuentry",):
            title = line
        elif words[:1] in (("linux",), ("linux16",), ("linuxefi",)) and "memtest" not in line:
            entries.append((title, words[2:]))
    if not entries:
        raise UnreadableError(f"{GRUB_CONFIG} boots no Linux kernel")
    if len({cgroup_effect(arguments) for _, arguments in entries}) == 1:
        return entries[0][1]
    saved = dict(re.findall(r"^(\w+)=(.*)$", environment, re.MULTILINE))
    defaults = re.findall(r'^\s*set default="?(.*?)"?\s*$', config, re.MULTILINE) or ["0"]
    default = saved.get("next_entry") or defaults[-1].replace("${saved_entry}", saved.get("saved_entry", "")) or "0"
    if default == "0":
        return entries[0][1]
    for title, arguments in entries:
        if f"'{default.rpartition('>')[2]}'" in title:
            return arguments
    raise UnreadableError(f"the entries of {GRUB_CONFIG} differ in cgroups, and the default ({default}) is unclear")


def read_grubby(deadline: Deadline) -> tuple[str, ...] | None:
    """With a stale saved_entry, grubby knows no default and GRUB boots the first entry."""
    answers = (parse_grubby(deadline.output("grubby", f"--info={which}")) for which in ("DEFAULT", "ALL"))
    return next((entries[0] for entries in answers if entries), None)


def grubbys_files(files: Files) -> list[str]:
    return [*files.matching(f"{_ENTRIES}/*.conf"), "/etc/kernel/cmdline"]


def _came_from_network(arguments: Sequence[str]) -> bool:
    return any(re.match(r"BOOTIF=|BOOT_IMAGE=\(?(tftp|https?|pxe)\b", argument) for argument in arguments)


def _could_have_booted(files: Files, arguments: Sequence[str], booted_at: float) -> bool:
    """Whether any entry fits this boot. One that has been edited since may have."""
    running = set(map(name_and_value, arguments))
    for path in files.matching(f"{_ENTRIES}/*.conf"):
        options = split(" ".join(re.findall(r"(?m)^options\s(.*)", files.read(path) or "")))
        fits = all(name_and_value(one) in running for one in options if "$" not in one)
        if fits or files.status(path).st_mtime > booted_at:
            return True
    return False


def _with_grubby(system: System, arguments: tuple[str, ...]) -> Boot:
    files, booted_at = system.files, clock.now() - system.proc.uptime()
    entry = read_grubby(system.deadline)
    if entry is None or not system.deadline.call(_ENTRIES, lambda: _could_have_booted(files, arguments, booted_at)):
        return Boot(arguments, None, "it was not booted from any of grubby's entries")
    tuned = re.search(r"(?m)^tuned_params=(.*)", system.read_file("/boot/grub2/grubenv") or "")
    from_tuned = split(tuned[1]) if tuned and "$tuned_params" in entry else ()
    expanded = tuple(word for one in entry for word in (from_tuned if one == "$tuned_params" else (one,)))
    return Boot(arguments, expanded, BOOT_ENTRIES, from_tuned=from_tuned)


def read_boot(system: System) -> Boot:
    def read_grub() -> tuple[str, ...] | None:
        config = files.read(GRUB_CONFIG)
        return None if config is None else parse_grub_config(config, files.read(_GRUB_ENVIRONMENT) or "")

    files = system.files
    if files.exists("/run/systemd/container"):
        return Boot(in_container=True)
    arguments = split(files.read("/proc/cmdline") or "")
    if _came_from_network(arguments):
        return Boot(arguments, None, "it boots from the network")
    if files.program("grubby") and files.is_folder(_ENTRIES):
        return _with_grubby(system, arguments)
    entry = system.deadline.call(GRUB_CONFIG, read_grub)
    return Boot(arguments, entry, "it has neither grubby nor GRUB" if entry is None else GRUB_CONFIG)
