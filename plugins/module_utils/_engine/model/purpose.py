"""What a rollout is for. Each of its nodes remembers that, so that a later run can finish it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Purpose(NamedTuple):
    restart: bool = False
    reboot: bool = False
    tasks: str | None = None
    """The name of the site's tasks."""
    roles: Sequence[str] = ()
    """Those that the tags chose."""
    variables: Sequence[str] = ()
    """The names of those that were set for the roles and for closing. Never a value, which can be a secret."""
    bounds: Sequence[Sequence[str]] = ()
    """The bounds on closed nodes that were set, as pairs of a pattern of groups and a bound. The pool's has none."""
