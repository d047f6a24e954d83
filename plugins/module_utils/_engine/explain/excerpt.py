"""Gets the log lines back out of a mail."""

from __future__ import annotations

import quopri
import re
from collections.abc import Callable

from ..base.text import decode
from ..model.log_times import STAMP
from .lines import SYSLOG_WRITER

# A mail's quote marks, and the name of the file where the lines came through grep.
_QUOTING = re.compile(r"^[\s>|\ufeff]*(?:[^\s:]*Log[^\s:]*: ?)?")
_QUOTED_PRINTABLE = re.compile(rb"(?:pid|signal|status)=3D|^Content-Transfer-Encoding: quoted-printable", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# What can only be the start of a log line, also in the middle of a paragraph that was filled anew.
_START = re.compile(
    (
        rf"(?<![^\s>])(?:[0-9]{{3}} \([0-9.]+\) {STAMP}|{STAMP} (?:\(fd:[0-9]+\) )?\(pid:[0-9]+\)"
        rf"|{STAMP} {SYSLOG_WRITER}|\d\d/\d\d/\d\d \d\d:\d\d:\d\d)"
    )
    .replace("[ /-]", "[/\\s-]")
    .replace(" +", " ")
    .replace(" ?", "\\s*")
    .replace(" ", "\\s+")
)
_MOST_FOLDS = 12
_WIDEST_MAIL = 130


def unquoted_text(raw: bytes) -> str:
    text = decode(quopri.decodestring(raw) if _QUOTED_PRINTABLE.search(raw) else raw)
    physical = re.split(r"\r\n|\r|\n", text.replace("\xa0", " ").replace("\udca0", " "))
    return "\n".join(_QUOTING.sub("", _COLOUR.sub("", line)).rstrip() for line in physical)


def _on_a_line_of_its_own(start: re.Match[str]) -> str:
    return "\n" + re.sub(r"\s*\n", " ", start[0])


def unquoted_lines(raw: bytes, starts_line: Callable[[str], bool]) -> list[str]:
    """A line that starts no log line, straight after one that does, is its wrapped end if the text was wrapped."""
    lines: list[str] = []
    folds = _MOST_FOLDS
    text = unquoted_text(raw)
    is_unwrapped = any(" " in line[_WIDEST_MAIL:] and starts_line(line) for line in text.split("\n"))
    for line in map(str.rstrip, _START.sub(_on_a_line_of_its_own, text).split("\n")):
        if line and (starts_line(f"{line} ") or is_unwrapped):
            lines.append(line)
            folds = 0
        elif line and folds < _MOST_FOLDS:
            lines[-1] += f" {line}"
            folds += 1
        else:
            folds = _MOST_FOLDS
    return lines
