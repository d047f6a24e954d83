"""The kernel's arguments at this boot and at the next."""

from __future__ import annotations

import re

from ..base.errors import UnreadableError
from ..base.kernel_arguments import cgroup_effect, split
from ..model.edits import BOOT_ENTRIES
from ..model.node import Boot
from ..system.deadline import Deadline
from ..system.files import Files

GRUB_CONFIG = "/boot/grub/grub.cfg"
GRUB_SNIPPET = "/etc/default/grub.d/zz-roost.cfg"
_GRUB_ENVIRONMENT = "/boot/grub/grubenv"


def parse_grubby(info: str) -> list[tuple[str, ...]]:
    """The arguments of each kernel in the output of grubby --info."""
    values = re.findall(r"^args=(.*?)\r?$", info, re.MULTILINE)
    if not values:
        raise UnreadableError("grubby --info shows no kernel arguments")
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


def read_grubby(deadline: Deadline) -> tuple[str, ...]:
    return parse_grubby(deadline.output("grubby", "--info=DEFAULT"))[0]


def read_boot(deadline: Deadline, files: Files) -> Boot:
    def read_grub() -> tuple[str, ...] | None:
        config = files.read(GRUB_CONFIG)
        return None if config is None else parse_grub_config(config, files.read(_GRUB_ENVIRONMENT) or "")

    if files.exists("/run/systemd/container"):
        return Boot(in_container=True)
    arguments = split(files.read("/proc/cmdline") or "")
    if files.program("grubby") and files.is_folder("/boot/loader/entries"):
        return Boot(arguments, read_grubby(deadline), BOOT_ENTRIES)
    return Boot(arguments, deadline.call(GRUB_CONFIG, read_grub), GRUB_CONFIG)
