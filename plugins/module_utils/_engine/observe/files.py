"""Reading small files."""

from __future__ import annotations

import os

from ..text import decode


def read_bytes(path: str, limit: int = 1 << 26, folder: int | None = None) -> bytes:
    # O_NONBLOCK, so that a FIFO in a file's place reads as empty.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=folder)
    try:
        data = bytearray()
        while len(data) < limit:
            chunk = os.read(descriptor, min(1 << 16, limit - len(data)))
            if not chunk:
                break
            data += chunk
        return bytes(data)
    finally:
        os.close(descriptor)


def read_text(path: str) -> str | None:
    """None if there is no such file. Any other failure is raised."""
    try:
        return decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def list_folder(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except (FileNotFoundError, NotADirectoryError):
        return []
