"""Reads one log file of any size, plain or compressed, in bounded memory."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, NamedTuple, Optional

from ..base.errors import UnreadableError
from ..base.text import decode
from ..system.files import Files

TimeOf = Callable[[str, float], Optional[float]]
"""The time of a line, given when its file was last written."""

_CHUNK = 1 << 20
_PEEK = 1 << 14
_SCAN = 1 << 18
"""Small enough to stay in the processor's cache."""
_HOUR = 3600
"""Local time runs backwards by that much each autumn."""
_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "compression.zstd"}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# Of "signal=15", cut off, "signal=1" would be left.
_CUT_SIGNAL = re.compile(rb"(?<=signal=)[1-6]$")
_DAY_FIRST = re.compile(rb"^([0-9]{1,2})/([0-9]{1,2})(?=[/ ])", re.MULTILINE)


class Hit(NamedTuple):
    offset: int
    text: str


class LogFile(NamedTuple):
    files: Files
    path: str
    size: int
    modified: float
    codec: str | None
    faults: list[str]
    """What could not be read, where the rest still could."""
    day_first: bool

    @classmethod
    def at(cls, files: Files, path: str, faults: list[str], day_first: bool = False) -> LogFile:
        with files.open(path) as file:
            info, head = files.status(path), file.read(8)
        codec = next((name for magic, name in _CODECS.items() if head.startswith(magic)), None)
        codec = "utf-16" if head.startswith(_UTF16_MARKS) else codec
        return cls(files, path, info.st_size, info.st_mtime, codec, faults, day_first)

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self.files.open(self.path) as file:
            if self.codec is None:
                yield file
            elif self.codec == "utf-16":  # What Windows editors and PowerShell save. Excerpts are small.
                yield io.BytesIO(file.read(32 * _CHUNK).decode("utf-16", "replace").encode())
            else:
                try:
                    codec = importlib.import_module(self.codec)
                except ImportError:
                    raise UnreadableError(f"this Python cannot unpack {self.path}: unpack it first") from None
                yield codec.open(file, "rb")

    def blocks(self, start: int = 0, size: int = _CHUNK) -> Iterator[bytes]:
        """Whole lines, a block at a time. A compressed file that is cut off gives what it has."""
        rest = b""
        with self._open() as file:
            file.seek(start)
            while chunk := self._read(file, size):
                end = chunk.rfind(b"\n") + 1
                if end:
                    yield _DAY_FIRST.sub(rb"\2/\1", rest + chunk[:end]) if self.day_first else rest + chunk[:end]
                rest = chunk[end:] if end else (rest + chunk)[:_CHUNK]
        if rest:
            yield _CUT_SIGNAL.sub(b"", rest) + b"\n"

    def _read(self, file: IO[bytes], size: int) -> bytes:
        try:
            chunk: bytes = getattr(file, "read1", file.read)(size)
        except EOFError:
            self.faults.append(f"{self.path} is cut off")
            return b""
        except Exception as error:  # Each codec has an error class of its own.
            raise UnreadableError(f"{self.path} cannot be read to its end: {error}") from error
        return chunk

    def hits(self, needle: bytes) -> Iterator[Hit]:
        """The first and the last line with the needle in each part of the file. This is the search's inner loop."""
        buffer, kept, offset = bytearray(_SCAN), 0, 0
        with self._open() as file, memoryview(buffer) as view:
            while count := self._read_into(file, view[kept:]):
                size = kept + count
                last = buffer.rfind(needle, 0, size)  # For a needle as short as an id, it is twice as fast as find.
                for found in (buffer.find(needle, 0, size), last) if last >= 0 else ():
                    start, end = buffer.rfind(b"\n", 0, found) + 1, buffer.find(b"\n", found, size)
                    yield Hit(offset + start, decode(bytes(view[start : end if end >= 0 else size])).rstrip())
                kept = min(size - 1 - buffer.rfind(b"\n", 0, size), _PEEK)
                buffer[:kept], offset = buffer[size - kept : size], offset + size - kept

    def _read_into(self, file: IO[bytes], room: memoryview) -> int:
        if self.codec is None:
            count: int = file.readinto(room)  # type: ignore[attr-defined]
            return count
        chunk = self._read(file, len(room))
        room[: len(chunk)] = chunk
        return len(chunk)

    def all_lines(self, start: int = 0) -> Iterator[str]:
        for block in self.blocks(start, _PEEK):
            yield from (line.lstrip("\0\ufeff").rstrip() for line in decode(block).split("\n")[:-1])

    def lines(self, telling: re.Pattern[bytes], start: int = 0) -> Iterator[str]:
        """Those in which the pattern occurs."""
        for block in self.blocks(start, _CHUNK // 8):
            position = 0
            while match := telling.search(block, position):
                first = block.rfind(b"\n", 0, match.start()) + 1
                position = block.index(b"\n", match.start())
                yield decode(block[first:position]).lstrip("\0\ufeff").rstrip()

    def hits_between(self, needle: bytes, since: float, until: float, time_of: TimeOf) -> Iterator[tuple[float, Hit]]:
        """Each dated line with the needle, from a little before the one time to a little after the other."""
        offset = self.offset_before(since, time_of)
        for block in self.blocks(offset, _PEEK * 4):
            end = 0
            while (found := block.find(needle, end)) >= 0:
                start, end = block.rfind(b"\n", 0, found) + 1, block.index(b"\n", found)
                text = decode(block[start:end]).rstrip()
                moment = time_of(text, self.modified)
                if moment is not None and moment > until + _HOUR:
                    return
                if moment is not None:
                    yield moment, Hit(offset + start, text)
            offset += len(block)

    def time_at(self, offset: int, time_of: TimeOf) -> float | None:
        """That of the first dated line after the offset."""
        for count, block in enumerate(self.blocks(offset, _PEEK)):
            for raw in islice(io.BytesIO(block), 1 if offset and not count else 0, None):
                moment = time_of(decode(raw).lstrip("\ufeff").rstrip("\n"), self.modified)
                if moment is not None:
                    return moment
            if count > 16:
                break
        return None

    def offset_before(self, moment: float, time_of: TimeOf) -> int:
        """Where to start reading so as to miss nothing from that moment on."""
        low, high = 0, 0 if self.codec else self.size
        while high - low > _PEEK:
            middle = (low + high) // 2
            seen = self.time_at(middle, time_of)
            low, high = (middle, high) if seen is not None and seen < moment - _HOUR else (low, middle)
        return low

    def last_before(self, offset: int, needle: bytes) -> int:
        """The start of the last line before the offset that holds the needle, or else of the file."""
        with self._open() as file:
            while offset > 0:
                start = max(0, offset - 4 * _PEEK)
                file.seek(start)
                data = file.read(offset - start + len(needle))
                found = data.rfind(needle)
                if found >= 0:
                    return max(0, start + found - 200)
                offset = start
        return 0
