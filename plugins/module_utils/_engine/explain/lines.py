"""Splits a line into its time, its writer and its message, whether a daemon's log or syslog has it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..model.condor_log import Line, parse_line
from ..model.log_times import STAMP, moment_of

SYSLOG_WRITER = r"[^\s:]+ (?:(kernel)|([^\s:\[]+)\[([0-9]{1,9})\]|(systemd[\w-]*|condor_[a-z]+)): "
_SYSLOG = re.compile(rf"({STAMP}) (?:{SYSLOG_WRITER}|(?<=\] ))(?:\[ *[0-9.]+\] )?")


class SystemLine(NamedTuple):
    time: float
    writer: str
    pid: int | None
    message: str


def system_line(text: str, written_by: float) -> SystemLine | None:
    """A time in brackets with no writer after it is from dmesg."""
    match = _SYSLOG.match(text)
    moment = match and moment_of(match[1], written_by)
    if match is None or moment is None or text.startswith("(pid:", match.end()):
        return None
    writer = match[3] or match[5] or "kernel"
    return SystemLine(moment, writer, int(match[4]) if match[4] else None, text[match.end() :].rstrip())


def daemon_line(daemon: str, text: str, written_by: float) -> Line | None:
    """With LOG_TO_SYSLOG, syslog has the daemon's lines."""
    told = system_line(text, written_by) if "]: " in text or " kernel: " in text else None
    if told is None:
        return parse_line(text, written_by)
    return Line(told.time, told.pid, told.message) if told.writer == daemon else None


def time_of_line(text: str, written_by: float) -> float | None:
    line = parse_line(text, written_by)
    return line.time if line else None
