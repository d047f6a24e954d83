"""Why a node takes no new jobs. It is open when it has no hold, and nobody lifts another's."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Literal, NamedTuple, TypedDict

from ..base.errors import OptionError

Owner = Literal["person", "rollout", "quarantine"]
OWNERS: tuple[Owner, ...] = ("person", "rollout", "quarantine")
BY_HAND = "hold"
"""In place of a role, for a person's hold."""
LONGEST_REASON = 500


class HoldEntry(TypedDict):
    owner: Owner
    by: str
    since: int
    reason: str
    in_force: bool


class Hold(NamedTuple):
    owner: Owner
    by: str
    since: float
    reason: str
    in_force: bool = True
    """False if what closes the node has gone, or is overridden."""

    @property
    def text(self) -> str:
        return f"closed by {self.by} since {in_utc(self.since)}: {self.reason}"

    def described(self) -> HoldEntry:
        return {
            "owner": self.owner,
            "by": self.by,
            "since": round(self.since),
            "reason": self.reason,
            "in_force": self.in_force,
        }


def in_utc(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, timezone.utc):%Y-%m-%d %H:%M} UTC"


def checked_reason(given: object) -> str:
    if isinstance(given, (list, dict, bool)):
        raise OptionError("close_reason must be text: put it in quotes")
    reason = str(given).strip()
    if not reason:
        raise OptionError("close_reason is empty. Say why the node is closed")
    if len(reason) > LONGEST_REASON:
        raise OptionError(f"close_reason has {len(reason):,} characters, and may have {LONGEST_REASON}")
    return reason
