"""Whether a report could be written. A run that acts asks first, since it would otherwise leave no account."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from ...module_utils._engine.base.errors import RoostError

_FOR_THE_PAGE = 1 << 20
_COPIES = 4
"""report.json, its dated copy, the pool's state and the page."""
_FOR_A_NODE = 16 << 10
_BLOCK = 1 << 16


def _nearest_existing(folder: Path) -> Path:
    while not os.path.lexists(folder):
        folder = folder.parent
    return folder


def check_room(folder: Path, nodes: int, result_bytes: int = 0) -> None:
    """By trying, since neither the modes nor the free blocks tell of a quota or of what a file server allows."""
    nearest = _nearest_existing(folder)
    needed = 1
    if nodes:
        needed = _FOR_THE_PAGE + _COPIES * max(nodes * _FOR_A_NODE, result_bytes)
    try:
        with tempfile.TemporaryDirectory(prefix=".roost-", dir=nearest) as trial:
            with Path(trial, "report").open("wb") as file:
                for _ in range(0, needed, _BLOCK):
                    file.write(os.urandom(_BLOCK))  # A file system that compresses would find room for zeros.
                file.flush()
                os.fsync(file.fileno())
            os.link(Path(trial, "report"), Path(trial, "copy"))
    except OSError as error:
        raise RoostError(
            f"roost_report_dir: {nearest} is not a folder that can be written to, with room for a report of "
            f"{needed / (1 << 20):.1f} MiB: {error.strerror}. Nothing was changed on any node."
        ) from error
