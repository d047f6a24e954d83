"""Gets the log lines back out of a mail."""

from __future__ import annotations

import quopri
import re
from collections.abc import Callable

from ..base.text import decode

# A mail's quote marks, and the name of the file where the lines came through grep.
_QUOTING = re.compile(r"^[\s>|\ufeff]*(?:[^\s:]*Log[^\s:]*: ?)?")
_QUOTED_PRINTABLE = re.compile(rb"(?:pid|signal|status)=3D|^Content-Transfer-Encoding: quoted-printable", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_MOST_FOLDS = 4


def unquoted_lines(raw: bytes, starts_line: Callable[[str], bool]) -> list[str]:
    """A line that starts no log line, straight after one that does, is taken for its wrapped end."""
    text = decode(quopri.decodestring(raw) if _QUOTED_PRINTABLE.search(raw) else raw)
    lines: list[str] = []
    folds = _MOST_FOLDS
    for physical in re.split(r"\r\n|\r|\n", text.replace("\xa0", " ").replace("\udca0", " ")):
        line = _QUOTING.sub("", _COLOUR.sub("", physical)).rstrip()
        if line and starts_line(line):
            lines.append(line)
            folds = 0
        elif line and folds < _MOST_FOLDS:
            lines[-1] += f" {line}"
            folds += 1
        else:
            folds = _MOST_FOLDS
    return lines
