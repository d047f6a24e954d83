"""What the kernel's arguments mean for cgroups."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

CONTROLLERS = ("cpu", "io", "memory", "pids")
UNIFIED_ARGUMENT = "systemd.unified_cgroup_hierarchy"
FORCE_V1 = "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
_FORCING_V1 = (UNIFIED_ARGUMENT, "systemd.legacy_systemd_cgroup_controller", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE")
_FALSE = ("0", "no", "n", "false", "f", "off")


class CgroupEffect(NamedTuple):
    unified: bool | None
    """None leaves the choice to systemd."""
    disabled: tuple[str, ...]


def split(line: str) -> tuple[str, ...]:
    """As the kernel does: at spaces outside double quotes, which are kept."""
    return tuple(re.findall(r'(?:[^\s"]|"[^"]*(?:"|$))+', line))


def name_and_value(argument: str) -> tuple[str, str]:
    name, _, value = argument.replace('"', "").partition("=")
    return name.replace("-", "_"), value


def _values(arguments: Sequence[str], wanted: str) -> Iterator[str]:
    for argument in arguments:
        name, value = name_and_value(argument)
        if name == wanted:
            yield value


def cgroup_effect(arguments: Sequence[str]) -> CgroupEffect:
    unified = None
    for value in _values(arguments, UNIFIED_ARGUMENT):  # The last one counts.
        unified = value.lower() not in _FALSE
    disabled = ",".join(_values(arguments, "cgroup_disable")).replace("blkio", "io").split(",")
    return CgroupEffect(unified, tuple(name for name in CONTROLLERS if name in disabled))


def argument_changes(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """What to remove and what to add. Controllers that jobs do not need stay disabled."""
    unified = f"{UNIFIED_ARGUMENT}=1"
    remove = []
    add = [unified]
    for argument in dict.fromkeys(arguments):
        name, value = name_and_value(argument)
        if name in _FORCING_V1 and argument != unified:
            remove.append(argument)
        elif name == "cgroup_disable" and cgroup_effect([argument]).disabled:
            remove.append(argument)
            rest = [one for one in value.split(",") if one and one not in (*CONTROLLERS, "blkio")]
            if rest:
                add.append(f"cgroup_disable={','.join(rest)}")
    return remove, [argument for argument in add if argument not in arguments]
