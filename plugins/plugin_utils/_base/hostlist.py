"""Host names as ranges: wn001, wn002 and wn003 are wn[001-003]."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

CUT = ",..."
"""How a list ends that was cut."""
_NUMBERED = re.compile(r"([^.]*?)([0-9]+)([^0-9.]*(?:\..*)?)")


class _Family(NamedTuple):
    """What names that differ only in their number have in common."""

    prefix: str
    suffix: str
    is_numbered: bool


def _follows(number: str, previous: str) -> bool:
    return number == str(int(previous) + 1).zfill(len(previous))


def _ranges(numbers: list[str]) -> str:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda number: (len(number), number)):
        if runs and _follows(number, runs[-1][-1]):
            runs[-1].append(number)
        else:
            runs.append([number])
    ranges = []
    for run in runs:
        if len(run) == 1:
            ranges.append(run[0])
        else:
            ranges.append(f"{run[0]}-{run[-1]}")
    return ",".join(ranges)


def _shortened(text: str, width: int) -> str:
    """At a comma, if there is one."""
    if len(text) <= width:
        return text
    kept = text[:width].rsplit(",", 1)[0]
    return kept + CUT


def short_form(hosts: Iterable[str]) -> str:
    """Whole, however long."""
    families: dict[_Family, list[str]] = {}
    for host in set(hosts):
        match = _NUMBERED.fullmatch(host)
        if match:
            prefix, number, suffix = match.groups()
            families.setdefault(_Family(prefix, suffix, is_numbered=True), []).append(number)
        else:
            families[_Family(host, "", is_numbered=False)] = [""]
    names = []
    for family, numbers in sorted(families.items()):
        if len(numbers) == 1:
            names.append(f"{family.prefix}{numbers[0]}{family.suffix}")
        else:
            names.append(f"{family.prefix}[{_ranges(numbers)}]{family.suffix}")
    return ",".join(names)


def fold(hosts: Iterable[str], width: int = 70) -> str:
    return _shortened(short_form(hosts), width)
