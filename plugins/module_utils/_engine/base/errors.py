"""The errors that the engine raises on purpose."""

from __future__ import annotations

from collections.abc import Mapping

WRONG_OPTION, ON_THE_NODE = "option", "node"
"""What a module that fails returns as roost_error. A failure without it is Ansible's."""


class RoostError(Exception):
    """A failure whose message names the cause in words meant for an administrator."""

    def __init__(self, message: str, result: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.result = result or {}
        """What was done before it."""


class OptionError(RoostError):
    """An option is wrong. The message begins with its name."""


class UnreadableError(RoostError):
    """A part of the node could not be read."""


class RefusedError(RoostError):
    """A gate did not let an act through. Nothing of that act was done."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.cause, self.remedy = cause, remedy


class NotSeenError(Exception):
    """A rule or a role needs a part of the node that could not be read. The node is unknown for that already."""


def check_at_least(least: int, **options: float) -> None:
    for name, value in options.items():
        if value < least:
            raise OptionError(f"{name} must be {least} or more, not {value}")
