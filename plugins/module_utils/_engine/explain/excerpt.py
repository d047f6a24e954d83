"""Gets the log lines back out of the text of a mail, where they may be quoted and wrapped."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..model.log_times import STAMP
from .lines import SYSLOG_WRITER

# A mail's quote marks, and the name of the file where the lines came through grep.
_QUOTING = re.compile(r"^[\s>|]*(?:[^\s:]*Log[^\s:]*: ?)?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_NO_BREAK_SPACE = re.compile("[\xa0\udca0]")
_LINE_STARTS = (
    rf"[0-9]{{3}} \([0-9.]+\) {STAMP}",
    rf"{STAMP} (?:\(fd:[0-9]+\) )?\(pid:[0-9]+\)",
    rf"{STAMP} {SYSLOG_WRITER}",
    r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d",
)
"""What can only be the start of a log line, also in the middle of a paragraph that was filled anew."""
_MOST_FOLDS = 12
_WIDEST_MAIL = 130


def _across_lines(pattern: str) -> str:
    """The pattern with any white space wherever it has a space, since a mail can be wrapped there."""
    pattern = pattern.replace("[ /-]", r"[/\s-]")
    pattern = pattern.replace(" +", " ")
    pattern = pattern.replace(" ?", r"\s*")
    return pattern.replace(" ", r"\s+")


_START = re.compile(rf"(?<![^\s>])(?:{_across_lines('|'.join(_LINE_STARTS))})")


def without_quoting(text: str) -> list[str]:
    lines = []
    for line in _NO_BREAK_SPACE.sub(" ", text).split("\n"):
        uncoloured = _COLOUR.sub("", line)
        lines.append(_QUOTING.sub("", uncoloured).rstrip())
    return lines


def _on_a_line_of_its_own(start: re.Match[str]) -> str:
    return "\n" + re.sub(r"\s*\n", " ", start[0])


def log_lines(text: str, starts_line: Callable[[str], bool]) -> list[str]:
    """If the text was wrapped, a line that starts no log line is joined to the log line before it."""
    unquoted = without_quoting(text)
    is_unwrapped = any(" " in line[_WIDEST_MAIL:] and starts_line(line) for line in unquoted)
    separated = _START.sub(_on_a_line_of_its_own, "\n".join(unquoted))
    lines: list[str] = []
    folds_left = 0
    for padded in separated.split("\n"):
        line = padded.rstrip()
        if line and (is_unwrapped or starts_line(f"{line} ")):
            lines.append(line)
            folds_left = _MOST_FOLDS
        elif line and folds_left:
            lines[-1] += f" {line}"
            folds_left -= 1
        else:
            folds_left = 0
    return lines
