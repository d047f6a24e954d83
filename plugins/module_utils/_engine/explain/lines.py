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


def optional_int(digits: str | None) -> int | None:
    """For a group of a pattern that need not match."""
    return int(digits) if digits else None


def system_line(text: str, written_by: float) -> SystemLine | None:
    """A time in brackets with no writer after it is from dmesg."""
    match = _SYSLOG.match(text)
    if match is None or text.startswith("(pid:", match.end()):
        return None
    stamp, _, writer_with_pid, pid, writer_without_pid = match.groups()
    moment = moment_of(stamp, written_by)
    if moment is None:
        return None
    writer = writer_with_pid or writer_without_pid or "kernel"
    return SystemLine(moment, writer, optional_int(pid), text[match.end() :].rstrip())


def daemon_line(daemon: str, text: str, written_by: float) -> Line | None:
    """With LOG_TO_SYSLOG, syslog has the daemon's lines."""
    may_be_syslogs = "]: " in text or " kernel: " in text
    if may_be_syslogs and (line := system_line(text, written_by)):
        if line.writer != daemon:
            return None
        return Line(line.time, line.pid, line.message)
    return parse_line(text, written_by)


def time_of_line(text: str, written_by: float) -> float | None:
    line = parse_line(text, written_by)
    return line.time if line else None
