"""Prints what a pass has to say."""

from __future__ import annotations

from ansible.utils.display import Display

from ...module_utils._engine.base.text import printable
from .passes import Pass


def show(planned: Pass) -> None:
    for warning in planned.warnings:
        Display().warning(printable(warning))
    if planned.lines:
        Display().display("\n".join(printable(line) for line in planned.lines))
