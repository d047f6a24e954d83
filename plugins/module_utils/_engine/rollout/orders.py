"""What the controller can ask of a node, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from ..model.failures import FailureKind
from ..model.purpose import Purpose
from .claim import Claimant
from .machine import Phase, Step
from .soak_decision import Terms

Followup = Literal["roles", "tasks", "reboot"]
"""What only the playbook can do."""
Needs = Literal["nothing", "restart", "reboot"]


class Question(NamedTuple):
    """Where does the node stand?"""

    claimant: Claimant | None = None
    """None for a run that only looks."""
    replaces: str | None = None
    """A run that has ended without releasing the node."""
    releases: bool = False

    def to_data(self) -> dict[str, object]:
        data: dict[str, object] = self._asdict()
        if self.claimant:
            data["claimant"] = self.claimant._asdict()
        return data

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Question:
        question = cls(**data)
        if data.get("claimant"):
            return question._replace(claimant=Claimant(**data["claimant"]))
        return question


class Order(NamedTuple):
    step: Step
    phase: Phase
    attempt: int
    """Both as the controller saw them when it chose the step."""
    run: str
    campaign: str
    purpose: Purpose
    terms: Terms
    reason: str = ""
    """What went wrong in the roles or the site's tasks, or the node at which the rollout has stopped."""
    needs: Needs = "nothing"
    """What the site's tasks have asked for."""
    tasks_done: bool = False
    render_only: bool = False

    def to_data(self) -> dict[str, object]:
        """Without the reason, which can quote a task of the site's and so is an argument of its own."""
        data: dict[str, object] = {**self._asdict(), "step": self.step.value, "phase": self.phase.value}
        del data["reason"]
        return {**data, "purpose": self.purpose._asdict(), "terms": self.terms._asdict()}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], reason: str) -> Order:
        return cls(**data, reason=reason)._replace(
            step=Step(data["step"]),
            phase=Phase(data["phase"]),
            purpose=Purpose(**data["purpose"]),
            terms=Terms(**data["terms"]),
        )


class Holder(TypedDict):
    claimant: Mapping[str, object]
    age: float


class Answer(TypedDict, total=False):
    state: Mapping[str, object]
    holder: Holder
    """Another run, which has not released the node."""
    stale: bool
    """The step was refused, and nothing was changed."""
    followup: Followup
    postponed: bool
    reason: str
    """Why the step was put off, or the soak's warning about a node that it accepts."""
    stalled: str
    halted: str
    failure_kind: FailureKind
