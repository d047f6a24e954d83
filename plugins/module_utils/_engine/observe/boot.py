"""The kernel's arguments at this boot and at the next."""

from __future__ import annotations

import os
import re

from ..deadline import Deadline, is_installed
from ..errors import UnreadableError
from ..kernel_arguments import cgroup_effect, split
from ..model import Boot
from .files import read_text

GRUB_CONFIG = "/boot/grub/grub.cfg"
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
    raise UnreadableError(
        f"the entries of {GRUB_CONFIG} differ in their cgroups, and the default ({default}) is unclear"
    )


def _read_grub() -> tuple[str, ...] | None:
    config = read_text(GRUB_CONFIG)
    return None if config is None else parse_grub_config(config, read_text(_GRUB_ENVIRONMENT) or "")


def read_boot(deadline: Deadline) -> Boot:
    if os.path.exists("/run/systemd/container"):
        return Boot(in_container=True)
    arguments = split(read_text("/proc/cmdline") or "")
    if is_installed("grubby") and os.path.isdir("/boot/loader/entries"):
        return Boot(arguments, parse_grubby(deadline.output("grubby", "--info=DEFAULT"))[0], "grubby")
    return Boot(arguments, deadline.call(GRUB_CONFIG, _read_grub), GRUB_CONFIG)
