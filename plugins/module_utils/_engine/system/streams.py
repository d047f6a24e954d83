"""Where the engine speaks: the standard streams and syslog."""

from __future__ import annotations

import os
import sys
import syslog
from collections.abc import Iterable


def write_out(text: str) -> None:
    """A reader such as head may have left."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def write_error(text: str) -> None:
    sys.stderr.write(text)


def write_syslog(lines: Iterable[str]) -> None:
    """It can block."""
    syslog.openlog("roost", 0, syslog.LOG_DAEMON)
    for line in lines:
        syslog.syslog(syslog.LOG_NOTICE, line)
