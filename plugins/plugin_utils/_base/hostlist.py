"""Host names as ranges: wn001, wn002 and wn003 are wn[001-003]."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

_NUMBERED = re.compile(r"([^.]*?)([0-9]+)([^0-9.]*(?:\..*)?)")


def _ranges(numbers: list[str]) -> str:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda number: (len(number), number)):
        if runs and number == str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][-1])):
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def fold(hosts: Iterable[str], width: int = 70) -> str:
    matches = ((host, _NUMBERED.fullmatch(host)) for host in set(hosts))
    parts = sorted((match[1], match[3], True, match[2]) if match else (host, "", False, "") for host, match in matches)
    names = []
    for (prefix, suffix, _), group in groupby(parts, key=lambda part: part[:3]):
        numbers = [part[3] for part in group]
        names.append(f"{prefix}{numbers[0]}{suffix}" if len(numbers) == 1 else f"{prefix}[{_ranges(numbers)}]{suffix}")
    text = ",".join(names)
    return text if len(text) <= width else f"{text[:width].rpartition(',')[0] or text[:width]},..."
