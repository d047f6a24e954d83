"""Writes the record of signals."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.stored import HOME, SIGNALS
from ..base.text import decode
from ..model.signal_record import Death, Dropped, Entry, entry_of, line_of
from ..system.files import Files
from .trimming import LARGEST, trimmed

_LONGEST_LINE = 1 << 14
_NEVER_ROTATED = 1 << 62


def refuse_newer(files: Files) -> None:
    """Raises UnreadableError if a later release has written the record."""
    entry_of((files.read(SIGNALS, _LONGEST_LINE) or "").partition("\n")[0])


def _deaths_in(entries: Sequence[Entry]) -> int:
    count = 0
    for entry in entries:
        if isinstance(entry, Death):
            count += 1
        elif isinstance(entry, Dropped):
            count += entry.deaths
    return count


class Record:
    def __init__(self, files: Files, largest: int = LARGEST) -> None:
        self._files = files
        self._largest = largest
        self._unwritten: Dropped | None = None

    def _trim(self) -> None:
        with self._files.open(SIGNALS) as file:
            lines = [decode(line) for line in file]
        self._files.write(SIGNALS, trimmed(lines, self._largest // 2), 0o600)

    def write(self, entries: Sequence[Entry]) -> None:
        self._files.make_folder(HOME, 0o700)
        if self._files.exists(SIGNALS) and self._files.status(SIGNALS).st_size > self._largest:
            self._trim()
        self._files.append(SIGNALS, [line_of(entry) for entry in entries], _NEVER_ROTATED)

    def write_or_count(self, entries: Sequence[Entry]) -> None:
        """What a full disk does not take is counted, and the count is written once there is room."""
        since = None
        if self._unwritten:
            since = self._unwritten.since
            entries = [self._unwritten, *entries]
        if not entries:
            return
        try:
            self.write(entries)
        except OSError:
            self._unwritten = Dropped(entries[-1].time, since or entries[0].time, _deaths_in(entries))
        else:
            self._unwritten = None
