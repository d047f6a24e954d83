"""Reads one log file of any size, plain or compressed, in bounded memory."""

from __future__ import annotations

import contextlib
import importlib
import io
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Optional

from ..base.errors import UnreadableError
from ..system.files import Files

TimeOf = Callable[[str, float], Optional[float]]
"""The time of a line, given when its file was last written."""

_CHUNK = 1 << 20
_PEEK = 1 << 14
_SCAN = 1 << 18
"""Small enough to stay in the processor's cache."""
_BLOCKS_WITHOUT_A_TIME = 17
_LONGEST_LINE_START = 200
"""Bytes of a line that can come before a needle."""
_HOUR = 3600
"""Local time runs backwards by that much each autumn."""
_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "compression.zstd"}
# Of "signal=15", cut off, "signal=1" would be left.
_CUT_SIGNAL = re.compile(rb"(?<=signal=)[1-6]$")
_DAY_FIRST = re.compile(rb"^([0-9]{1,2})/([0-9]{1,2})(?=[/ ])", re.MULTILINE)


def decode_log(raw: bytes) -> str:
    """A job's names and arguments can be any bytes, so those that are not UTF-8 are kept."""
    return raw.decode("utf-8-sig", "surrogateescape")


def compression_of(head: bytes) -> str | None:
    """The module that unpacks a file which begins so."""
    for magic, codec in _CODECS.items():
        if head.startswith(magic):
            return codec
    return None


def _trimmed(line: str) -> str:
    """A crash, or a rotation by truncating, leaves NULs before the next line."""
    return line.lstrip("\0").rstrip()


class Hit(NamedTuple):
    offset: int
    text: str


def _hit_in(buffer: bytearray, size: int, position: int, buffers_offset: int) -> Hit:
    """The line around a position in the filled part of the buffer."""
    start = buffer.rfind(b"\n", 0, position) + 1
    end = buffer.find(b"\n", position, size)
    if end < 0:
        end = size
    return Hit(buffers_offset + start, decode_log(bytes(buffer[start:end])).rstrip())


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
            info = files.status(path)
            codec = compression_of(file.read(8))
        return cls(files, path, info.st_size, info.st_mtime, codec, faults, day_first)

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self.files.open(self.path) as file:
            if self.codec is None:
                yield file
                return
            try:
                codec = importlib.import_module(self.codec)
            except ImportError:
                raise UnreadableError(f"this Python cannot unpack {self.path}: unpack it first") from None
            yield codec.open(file, "rb")

    def head(self, size: int) -> bytes:
        with self._open() as file:
            return self._read(file, size)

    def blocks(self, start: int = 0, size: int = _CHUNK) -> Iterator[bytes]:
        """Whole lines, a block at a time. A compressed file that is cut off gives what it has."""
        rest = b""
        with self._open() as file:
            file.seek(start)
            while chunk := self._read(file, size):
                end = chunk.rfind(b"\n") + 1
                if end:
                    yield self._month_first(rest + chunk[:end])
                    rest = chunk[end:]
                else:
                    rest = (rest + chunk)[:_CHUNK]
        if rest:
            yield _CUT_SIGNAL.sub(b"", rest) + b"\n"

    def _month_first(self, block: bytes) -> bytes:
        if self.day_first:
            return _DAY_FIRST.sub(rb"\2/\1", block)
        return block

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
        buffer = bytearray(_SCAN)
        kept = 0
        offset = 0
        with self._open() as file, memoryview(buffer) as view:
            while count := self._read_into(file, view[kept:]):
                size = kept + count
                last = buffer.rfind(needle, 0, size)  # For a needle as short as an id, it is twice as fast as find.
                if last >= 0:
                    first = buffer.find(needle, 0, size)
                    yield _hit_in(buffer, size, first, offset)
                    yield _hit_in(buffer, size, last, offset)
                # The unfinished last line moves to the front, where the next read completes it.
                unfinished = size - 1 - buffer.rfind(b"\n", 0, size)
                kept = min(unfinished, _PEEK)
                buffer[:kept] = buffer[size - kept : size]
                offset += size - kept

    def _read_into(self, file: IO[bytes], room: memoryview) -> int:
        if self.codec is None:
            count: int = file.readinto(room)  # type: ignore[attr-defined]
            return count
        chunk = self._read(file, len(room))
        room[: len(chunk)] = chunk
        return len(chunk)

    def all_lines(self, start: int = 0) -> Iterator[str]:
        for block in self.blocks(start, _PEEK):
            for line in decode_log(block).split("\n")[:-1]:
                yield _trimmed(line)

    def lines(self, telling: re.Pattern[bytes], start: int = 0) -> Iterator[str]:
        """Those in which the pattern occurs."""
        for block in self.blocks(start, _CHUNK // 8):
            position = 0
            while match := telling.search(block, position):
                first = block.rfind(b"\n", 0, match.start()) + 1
                position = block.index(b"\n", match.start())
                yield _trimmed(decode_log(block[first:position]))

    def hits_between(self, needle: bytes, since: float, until: float, time_of: TimeOf) -> Iterator[tuple[float, Hit]]:
        """Each dated line with the needle, from a little before the one time to a little after the other."""
        offset = self.offset_before(since, time_of)
        for block in self.blocks(offset, _PEEK * 4):
            end = 0
            while (found := block.find(needle, end)) >= 0:
                start = block.rfind(b"\n", 0, found) + 1
                end = block.index(b"\n", found)
                text = decode_log(block[start:end]).rstrip()
                moment = time_of(text, self.modified)
                if moment is None:
                    continue
                if moment > until + _HOUR:
                    return
                yield moment, Hit(offset + start, text)
            offset += len(block)

    def time_at(self, offset: int, time_of: TimeOf) -> float | None:
        """That of the first dated line after the offset."""
        starts_mid_line = offset > 0
        for count, block in enumerate(self.blocks(offset, _PEEK)):
            for raw in io.BytesIO(block):
                if starts_mid_line:
                    starts_mid_line = False
                    continue
                moment = time_of(decode_log(raw).rstrip("\n"), self.modified)
                if moment is not None:
                    return moment
            if count >= _BLOCKS_WITHOUT_A_TIME:
                break
        return None

    def offset_before(self, moment: float, time_of: TimeOf) -> int:
        """Where to start reading so as to miss nothing from that moment on."""
        if self.codec:
            return 0
        low, high = 0, self.size
        while high - low > _PEEK:
            middle = (low + high) // 2
            seen = self.time_at(middle, time_of)
            if seen is not None and seen < moment - _HOUR:
                low = middle
            else:
                high = middle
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
                    return max(0, start + found - _LONGEST_LINE_START)
                offset = start
        return 0
