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
_TUNED_VARIABLE = "$tuned_params"


def parse_grubby(info: str) -> list[tuple[str, ...]]:
    """The arguments of each kernel in the output of grubby --info."""
    entries = []
    for value in re.findall(r"^args=(.*?)\r?$", info, re.MULTILINE):
        if value.startswith('"'):
            entries.append(split(value[1:-1]))
        else:
            entries.append(split(value))
    return entries


def _grub_entries(config: str) -> list[tuple[str, tuple[str, ...]]]:
    """For each Linux kernel, its menuentry line and its arguments."""
    entries = []
    title = ""
    for line in config.splitlines():
        words = split(line.strip())
        if not words:
            continue
        if words[0] == "menuentry":
            title = line.strip()
        elif words[0] in ("linux", "linux16", "linuxefi") and "memtest" not in line:
            entries.append((title, words[2:]))
    return entries


def _grub_default(config: str, environment: str) -> str:
    """A number, a title or an id, with its submenus."""
    saved: dict[str, str] = dict(re.findall(r"^(\w+)=(.*)$", environment, re.MULTILINE))
    if saved.get("next_entry"):
        return saved["next_entry"]
    defaults: list[str] = re.findall(r'^\s*set default="?(.*?)"?\s*$', config, re.MULTILINE)
    if not defaults:
        return "0"
    return defaults[-1].replace("${saved_entry}", saved.get("saved_entry", "")) or "0"


def parse_grub_config(config: str, environment: str = "") -> tuple[str, ...]:
    """The arguments of the entry that GRUB boots by itself."""
    entries = _grub_entries(config)
    if not entries:
        raise UnreadableError(f"{GRUB_CONFIG} boots no Linux kernel")
    effects = {cgroup_effect(arguments) for _, arguments in entries}
    default = _grub_default(config, environment)
    if len(effects) == 1 or default == "0":
        return entries[0][1]
    for title, arguments in entries:
        if f"'{default.rpartition('>')[2]}'" in title:
            return arguments
    raise UnreadableError(f"the entries of {GRUB_CONFIG} differ in cgroups, and the default ({default}) is unclear")


def read_grubby(deadline: Deadline) -> tuple[str, ...] | None:
    """With a stale saved_entry, grubby knows no default and GRUB boots the first entry."""
    for which in ("DEFAULT", "ALL"):
        entries = parse_grubby(deadline.output("grubby", f"--info={which}"))
        if entries:
            return entries[0]
    return None


def grubbys_files(files: Files) -> list[str]:
    return [*files.matching(f"{_ENTRIES}/*.conf"), "/etc/kernel/cmdline"]


def _came_from_network(arguments: Sequence[str]) -> bool:
    return any(re.match(r"BOOTIF=|BOOT_IMAGE=\(?(tftp|https?|pxe)\b", argument) for argument in arguments)


def _could_have_booted(files: Files, arguments: Sequence[str], booted_at: float) -> bool:
    """Whether any entry fits this boot. One that has been edited since may have."""
    running = {name_and_value(argument) for argument in arguments}
    for path in files.matching(f"{_ENTRIES}/*.conf"):
        options = split(" ".join(re.findall(r"(?m)^options\s(.*)", files.read(path) or "")))
        fits = all(name_and_value(one) in running for one in options if "$" not in one)
        if fits or files.status(path).st_mtime > booted_at:
            return True
    return False


def _tuned_arguments(system: System) -> tuple[str, ...]:
    match = re.search(r"(?m)^tuned_params=(.*)", system.read_file("/boot/grub2/grubenv") or "")
    if match is None:
        return ()
    return split(match[1])


def _with_grubby(system: System, arguments: tuple[str, ...]) -> Boot:
    files = system.files
    booted_at = clock.now() - system.proc.uptime()
    entry = read_grubby(system.deadline)
    if entry is None or not system.deadline.call(_ENTRIES, lambda: _could_have_booted(files, arguments, booted_at)):
        return Boot(arguments, None, "it was not booted from any of grubby's entries")
    tuned = _tuned_arguments(system)
    from_tuned: tuple[str, ...] = ()
    expanded: list[str] = []
    for argument in entry:
        if argument == _TUNED_VARIABLE:
            from_tuned = tuned
            expanded += tuned
        else:
            expanded.append(argument)
    return Boot(arguments, tuple(expanded), BOOT_ENTRIES, from_tuned=from_tuned)


def _with_grub(files: Files, arguments: tuple[str, ...]) -> Boot:
    config = files.read(GRUB_CONFIG)
    if config is None:
        return Boot(arguments, None, "it has neither grubby nor GRUB")
    return Boot(arguments, parse_grub_config(config, files.read(_GRUB_ENVIRONMENT) or ""), GRUB_CONFIG)


def read_boot(system: System) -> Boot:
    files = system.files
    if files.exists("/run/systemd/container"):
        return Boot(in_container=True)
    arguments = split(files.read("/proc/cmdline") or "")
    if _came_from_network(arguments):
        return Boot(arguments, None, "it boots from the network")
    if files.program("grubby") and files.is_folder(_ENTRIES):
        return _with_grubby(system, arguments)
    return system.deadline.call(GRUB_CONFIG, lambda: _with_grub(files, arguments))
