"""Reads one log file of any size, plain or compressed, in bounded memory."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Optional

from ..base.errors import UnreadableError
from ..base.text import decode
from ..system.files import Files

TimeOf = Callable[[str, float], Optional[float]]
"""The time of a line, given when its file was last written."""

_CHUNK = 1 << 20
_PEEK = 1 << 14
_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "compression.zstd"}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# Of "signal=15", cut off, "signal=1" would be left.
_CUT_SIGNAL = re.compile(rb"(?<=signal=)[1-6]$")
_DAY_FIRST = re.compile(rb"^([0-9]{1,2})/([0-9]{1,2})(?=[/ ])", re.MULTILINE)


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

    def holds(self, needle: bytes) -> bool:
        return any(needle in block for block in self.blocks())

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

    def time_at(self, offset: int, time_of: TimeOf) -> float | None:
        """That of the first dated line after the offset."""
        for count, block in enumerate(self.blocks(offset, _PEEK)):
            for raw in block.split(b"\n")[1 if offset and not count else 0 :]:
                moment = time_of(decode(raw).lstrip("\ufeff"), self.modified)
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
            # Local time runs backwards for an hour each autumn.
            low, high = (middle, high) if seen is not None and seen < moment - 3600 else (low, middle)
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
