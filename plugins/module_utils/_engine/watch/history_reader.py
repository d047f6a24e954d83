"""Reads each ad of the startd's history once, however often the file is rotated in between."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from posixpath import basename, dirname
from typing import IO, NamedTuple

from ..system.files import Files

BANNER = re.compile(rb"\n\*\*\* [^\n]*\n")
"""It ends an ad, and names its job and time."""
_MOST_AT_ONCE = 32 << 20
"""Bytes of one file. The rest is for the next time."""
_CHECKED = 1024
_LONGEST_AD = 1 << 20


class Bookmark(NamedTuple):
    """It has no time and no inode, so neither a clock that jumps nor a reboot moves it."""

    finished: Sequence[str] = ()
    """The names of the rotated files that have been read."""
    offset: int = 0
    """In the oldest of the other files."""
    checksum: str = ""
    """Of what stands before the offset. It tells whether that is still the same file."""


def _rotated_names(files: Files, path: str) -> list[str]:
    """The oldest first, since each ends in the time of its rotation."""
    return [name for name in files.names_in(dirname(path)) if name.startswith(f"{basename(path)}.2")]


def _checksum_before(file: IO[bytes], offset: int) -> str:
    start = max(0, offset - _CHECKED)
    file.seek(start)
    return hashlib.sha256(file.read(offset - start)).hexdigest()


def _length_of_whole_ads(data: bytes) -> int:
    """The startd may be in the middle of the last one."""
    length = 0
    for banner in BANNER.finditer(data):
        length = banner.end()
    return length


def _read_on(files: Files, path: str, bookmark: Bookmark) -> tuple[bytes, Bookmark]:
    if not files.exists(path):
        return b"", Bookmark(bookmark.finished)
    with files.open(path) as file:
        start = 0
        if _checksum_before(file, bookmark.offset) == bookmark.checksum:
            start = bookmark.offset
        file.seek(start)
        data = file.read(_MOST_AT_ONCE)
        length = _length_of_whole_ads(data)
        if not length and len(data) == _MOST_AT_ONCE:  # It is no history, and must not hold up what follows.
            length = len(data)
        end = start + length
        return data[:length], Bookmark(bookmark.finished, end, _checksum_before(file, end))


def bookmark_at_end(files: Files, path: str) -> Bookmark | None:
    """None if the file was rotated meanwhile."""
    rotated = _rotated_names(files, path)
    bookmark = Bookmark(rotated)
    if files.exists(path):
        start = max(0, files.status(path).st_size - _LONGEST_AD)
        with files.open(path) as file:
            near_the_end = Bookmark(rotated, start, _checksum_before(file, start))
        _, bookmark = _read_on(files, path, near_the_end)
    if _rotated_names(files, path) != rotated:
        return None
    return bookmark


def _read_all(files: Files, path: str, rotated: Sequence[str], bookmark: Bookmark) -> tuple[list[bytes], Bookmark]:
    parts = []
    bookmark = bookmark._replace(finished=[name for name in rotated if name in bookmark.finished])
    for name in rotated:
        if name in bookmark.finished:
            continue
        rotated_path = f"{dirname(path)}/{name}"
        data, bookmark = _read_on(files, rotated_path, bookmark)
        parts.append(data)
        if data and bookmark.offset < files.status(rotated_path).st_size:
            return parts, bookmark
        bookmark = Bookmark([*bookmark.finished, name])
    data, bookmark = _read_on(files, path, bookmark)
    return [*parts, data], bookmark


def ads_after(files: Files, path: str, bookmark: Bookmark) -> tuple[list[bytes], Bookmark]:
    """The text of each new ad, and where to go on. It can block."""
    rotated = _rotated_names(files, path)
    parts, moved = _read_all(files, path, rotated, bookmark)
    if _rotated_names(files, path) != rotated:  # The names have changed their files, so try again next time.
        return [], bookmark
    ads = []
    for part in parts:
        ads += BANNER.split(part)[:-1]
    return ads, moved
