"""Keeps the record within its size. Each run is first cut to its share, and only then do the oldest lines go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..model.signal_record import Death, Dropped, Entry, Started, Stopped, entry_of, line_of

LARGEST = 16_000_000
KEPT = LARGEST // 2
SHARE = 32


def _added(later: Dropped | None, earlier: Dropped) -> Dropped:
    if later is None:
        return earlier
    return later._replace(since=min(later.since, earlier.since), deaths=later.deaths + earlier.deaths)


class _Trimmed:
    """Takes the lines from the newest to the oldest."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._lines: list[tuple[float, str]] = []
        self._taken: Counter[tuple[str, str]] = Counter()
        self._dropped: dict[str | None, Dropped] = {}
        self._aged: Dropped | None = None
        self._state_at_the_cut: Started | Stopped | None = None

    def _count(self, dropped: Dropped) -> None:
        if dropped.run not in self._dropped:
            self._room -= len(line_of(dropped))
        self._dropped[dropped.run] = _added(self._dropped.get(dropped.run), dropped)

    def _age(self, entry: Entry) -> None:
        if isinstance(entry, Death):
            self._aged = _added(self._aged, Dropped(entry.time, entry.time, 1))
        elif isinstance(entry, Dropped):
            self._aged = _added(self._aged, Dropped(entry.time, entry.since, entry.deaths))
        elif self._state_at_the_cut is None:
            self._state_at_the_cut = entry

    def take(self, entry: Entry, line: str) -> None:
        if self._room <= 0:
            self._age(entry)
        elif isinstance(entry, Dropped):
            self._count(entry)
        elif isinstance(entry, Death) and self._taken[entry.run, entry.share] >= SHARE:
            self._count(Dropped(entry.time, entry.time, 1, entry.run, entry.victim))
        else:
            if isinstance(entry, Death):
                self._taken[entry.run, entry.share] += 1
            self._room -= len(line)
            self._lines.append((entry.time, line))

    def text(self) -> str:
        added: list[Entry] = list(self._dropped.values())
        if self._aged:
            added.append(self._aged)
            if isinstance(self._state_at_the_cut, Started):
                added.append(Started(self._aged.time))
        lines = self._lines[::-1] + [(entry.time, line_of(entry)) for entry in added]
        return "".join(line for _, line in sorted(lines, key=lambda dated: dated[0]))


def trimmed(lines: Sequence[str], room: int = KEPT) -> str:
    kept = _Trimmed(room)
    for line in reversed(lines):
        if entry := entry_of(line):
            kept.take(entry, line)
    return kept.text()
