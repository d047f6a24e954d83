"""The record of repairs, written before each is made."""

from __future__ import annotations

import contextlib
import json
import os
import syslog
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from ..deadline import Deadline
from ..errors import RoostError, UnreadableError
from ..state import home_file
from ..text import printable, printable_tree

FILE = "repairs.jsonl"
LARGEST_FILE = 2_000_000
"""The file before it is kept as FILE.1."""


def _append(lines: Sequence[str]) -> None:
    path = home_file(FILE)
    batch = ""
    size = os.path.getsize(path) if os.path.exists(path) else 0
    for line in lines:
        if size and size + len(line) > LARGEST_FILE:
            _flush(path, batch)
            os.replace(path, f"{path}.1")
            batch, size = "", 0
        batch += line
        size += len(line)
    _flush(path, batch)


def _flush(path: str, text: str) -> None:
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"  # A run was killed in mid-line.
        file.write((b"\n" if torn else b"") + text.encode())
        file.flush()
        os.fsync(file.fileno())


def record(deadline: Deadline, repairs: Sequence[dict[str, Any]]) -> None:
    if not repairs:
        return
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    try:
        _append([json.dumps({"format": 1, "time": now, **printable_tree(repair)}) + "\n" for repair in repairs])
    except OSError as error:
        raise RoostError(f"nothing more was repaired, because the evidence cannot be recorded: {error}") from error

    def to_syslog() -> None:
        syslog.openlog("roost", 0, syslog.LOG_DAEMON)
        for repair in repairs:
            syslog.syslog(syslog.LOG_NOTICE, printable(f"{repair['action']}: {repair['summary']}; {repair['proof']}"))

    with contextlib.suppress(UnreadableError):  # A wedged journal must not stop a repair that is on file.
        deadline.call("syslog", to_syslog, share=0.05)
