"""Prints a summary, in Ansible's colours."""

from __future__ import annotations

from collections.abc import Iterable

from ansible import constants
from ansible.utils.display import Display

from .._terminal.lines import Line

_SETTING_BY_WEIGHT = {
    "critical": "COLOR_ERROR",
    "warning": "COLOR_WARN",
    "pending": "COLOR_CHANGED",
    "info": "COLOR_SKIP",
    "waived": "COLOR_SKIP",
}


def show(lines: Iterable[Line]) -> None:
    for line in (Line(), *lines, Line()):
        colour = None
        if line.weight:
            colour = getattr(constants, _SETTING_BY_WEIGHT[line.weight])
        Display().display(line.text, color=colour)
