"""The phases of a node in a rollout, and the one table of the steps between them.

The node enforces the table. The simulation and the picture in docs/rollout.md are made from it.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Phase(str, Enum):
    NEW = "new"
    """No rollout has had the node."""
    ENLISTED = "enlisted"
    """It waits for its wave."""
    HARDENING = "hardening"
    """The roles run, or have to."""
    HARDENED = "hardened"
    CLOSED = "closed"
    MAINTAINING = "maintaining"
    """The site's tasks run."""
    RESTARTED = "restarted"
    SOAKING = "soaking"
    DONE = "done"
    RESTORING = "restoring"
    """It has failed, and is getting its earlier settings back."""
    HALTED = "halted"


class Step(str, Enum):
    ENLIST = "enlist"
    HARDEN = "harden"
    END_HARDENING = "end hardening"
    CLOSE = "close"
    MAINTAIN = "maintain"
    END_MAINTENANCE = "end maintenance"
    RESTART = "restart"
    REBOOT = "reboot"
    VERIFY = "verify"
    ACCEPT = "accept"
    GIVE_UP = "give up"
    REJECT = "reject"
    REOPEN = "reopen"
    """A node that has closed itself, for failures that other nodes have too."""
    FAIL = "fail"
    RESTORE = "restore"
    CLEAR = "clear"
    STOP = "stop"
    """Because another node has failed."""
    RESUME = "resume"
    REMEMBER = "remember"
    """A purpose that this run has changed."""


class Row(NamedTuple):
    step: Step
    starts_in: tuple[Phase, ...]
    leads_to: tuple[Phase, ...] = ()
    """The usual phase first. A step that is put off leaves the node where it was."""
    can_fail: bool = False
    """It then leads to RESTORING, and from there to HALTED."""


AT_REST = (Phase.NEW, Phase.DONE)
FAILED = (Phase.RESTORING, Phase.HALTED)
UNDER_WAY = (Phase.HARDENING, Phase.HARDENED, Phase.CLOSED, Phase.MAINTAINING, Phase.RESTARTED, Phase.SOAKING)
_BETWEEN_STEPS = (Phase.ENLISTED, Phase.HARDENING, Phase.HARDENED, Phase.CLOSED, Phase.SOAKING)

TABLE = (
    Row(Step.ENLIST, (*AT_REST, Phase.ENLISTED), (Phase.ENLISTED,)),
    Row(Step.HARDEN, (*AT_REST, *_BETWEEN_STEPS), (Phase.HARDENING,)),
    Row(Step.END_HARDENING, (Phase.HARDENING,), (Phase.HARDENED, Phase.CLOSED)),
    Row(Step.CLOSE, (Phase.HARDENED, Phase.SOAKING, Phase.CLOSED), (Phase.CLOSED, Phase.HARDENED)),
    Row(Step.MAINTAIN, (Phase.CLOSED,), (Phase.MAINTAINING,)),
    Row(Step.END_MAINTENANCE, (Phase.MAINTAINING,), (Phase.HARDENING,), can_fail=True),
    Row(Step.RESTART, (Phase.CLOSED,), (Phase.RESTARTED,), can_fail=True),
    Row(Step.REBOOT, (Phase.CLOSED,), (Phase.RESTARTED,)),
    Row(Step.VERIFY, (Phase.HARDENED, Phase.CLOSED, Phase.RESTARTED), (Phase.SOAKING, Phase.DONE), can_fail=True),
    Row(Step.ACCEPT, (Phase.SOAKING,), (Phase.DONE,), can_fail=True),
    Row(Step.GIVE_UP, (Phase.CLOSED,), (Phase.HARDENED,)),
    Row(Step.REJECT, (Phase.HARDENED, Phase.SOAKING), can_fail=True),
    Row(Step.REOPEN, (Phase.HARDENED, Phase.SOAKING)),
    Row(Step.FAIL, (Phase.HARDENING, Phase.MAINTAINING), can_fail=True),
    Row(Step.RESTORE, (Phase.RESTORING,), (Phase.HALTED,)),
    Row(Step.CLEAR, (Phase.HALTED, Phase.MAINTAINING), (Phase.ENLISTED,)),
    Row(Step.STOP, (Phase.CLOSED,), (Phase.HARDENED,)),
    Row(Step.STOP, (Phase.ENLISTED, Phase.HARDENING, Phase.HARDENED, Phase.SOAKING)),
    Row(Step.RESUME, (*_BETWEEN_STEPS, Phase.RESTARTED, Phase.DONE)),
    Row(Step.REMEMBER, _BETWEEN_STEPS),
)


def row_for(phase: Phase, step: Step) -> Row | None:
    for row in TABLE:
        if row.step == step and phase in row.starts_in:
            return row
    return None


def may_take(phase: Phase, step: Step) -> bool:
    return row_for(phase, step) is not None


def may_follow(phase: Phase, step: Step, next_phase: Phase) -> bool:
    row = row_for(phase, step)
    if row is None:
        return False
    if next_phase == phase or next_phase in row.leads_to:
        return True
    return row.can_fail and next_phase in FAILED
