"""Where one node stands in a rollout. All of it is read from the node, so a rollout can stop and go on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..model.ledger import Disruption
from ..model.purpose import Purpose
from .machine import Phase, Step
from .soak_decision import Lately, Look


class NodeState(NamedTuple):
    phase: Phase = Phase.NEW
    attempt: int = 0
    """How many steps it has begun."""
    campaign: str | None = None
    """Shared by the nodes of one rollout, so that a later run knows how many have been verified."""
    purpose: Purpose | None = None
    """None also where an earlier release began the rollout."""
    pending: Sequence[str] = ()
    maintained: Sequence[str] = ()
    """The names of the site's tasks that it has had."""
    tasks: str | None = None
    """The name of those that began and have not ended well."""
    asked: Disruption | None = None
    """The restart or reboot that the site's tasks still need."""
    halted: str | None = None
    stopped_by: str | None = None
    good_jobs: int = 0
    """The real jobs that had started well when it was verified."""

    closed_for: float | None = None
    """Seconds since we closed it."""
    must_verify: bool = False
    """Only a verification may open it."""
    closed_itself: bool = False
    """Its watch has seen the change harm jobs."""
    reopened_behind_us: bool = False
    closed_by_another: str | None = None
    takes_no_jobs: str | None = None
    """Why, on a node that we do not hold closed. Such a node is not verified."""
    took_no_jobs: bool = False
    """Before the rollout changed it."""
    blocked: str | None = None
    """Why it must not be restarted even when it is empty."""
    gave_up_since: float | None = None

    jobs: int = 0
    cores: int = 0
    oldest_job: str | None = None
    oldest_job_age: float = 0
    lately: Lately = Lately()
    look: Look | None = None
    """At the real jobs since the change, while they judge it."""

    @property
    def is_held_closed(self) -> bool:
        return self.closed_for is not None

    @property
    def disruption(self) -> Step | None:
        """The next step for which the node has to be closed and empty. It is not done while there is one."""
        purpose = self.purpose or Purpose()
        if purpose.tasks and purpose.tasks not in self.maintained:
            return Step.MAINTAIN
        if self.asked == "reboot" or (purpose.reboot and "reboot" in self.pending):
            return Step.REBOOT
        if self.asked or (purpose.restart and needs_restart(self.pending)):
            return Step.RESTART
        return None

    def to_data(self) -> dict[str, object]:
        data: dict[str, object] = {**self._asdict(), "phase": self.phase.value, "lately": self.lately._asdict()}
        if self.purpose:
            data["purpose"] = self.purpose._asdict()
        if self.look:
            data["look"] = self.look._asdict()
        return data

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> NodeState:
        state = cls(**data)._replace(phase=Phase(data["phase"]), lately=Lately(**data["lately"]))
        if data["purpose"]:
            state = state._replace(purpose=Purpose(**data["purpose"]))
        if data["look"]:
            state = state._replace(look=Look(**data["look"]))
        return state


def needs_restart(pending: Sequence[str]) -> bool:
    """A reload that waits for the node to be empty is taken along with a restart."""
    return "restart" in pending or "reload" in pending


def disruption_in_words(step: Step) -> str:
    if step == Step.MAINTAIN:
        return "maintenance"
    return str(step.value)
