"""What one host does in one pass: at most one step, and then it says where it stands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._engine.model.changes import FILE_CHANGES, ChangeKind
from ...module_utils._engine.model.failures import Failure
from ...module_utils._engine.rollout.claim import Claim, Claimant
from ...module_utils._engine.rollout.machine import Step
from ...module_utils._engine.rollout.orders import Followup, Needs, Order, Question
from ...module_utils._engine.rollout.state import NodeState
from .._model.task_result import TaskResult
from .claimants import has_ended

CallNode = Callable[[Mapping[str, object]], TaskResult]
"""Runs the module _rollout_step with these arguments."""


class FirstLook(NamedTuple):
    """What the playbook has found out about a host before the first pass."""

    has_seen_it: bool = True
    would_change: bool = False
    has_failed: bool = False
    pending: Sequence[str] = ()
    """What would be pending after the roles."""
    variables: Sequence[str] = ()


class Outcome(NamedTuple):
    """Of a host's latest followup."""

    failure: str = ""
    was_unreachable: bool = False
    needs: Needs = "nothing"


class Host(NamedTuple):
    """What only a host's own task can reach."""

    call: CallNode
    first_look: FirstLook
    outcomes: Mapping[Followup, Outcome]
    render_only: bool = False


class Errand(NamedTuple):
    question: Question
    order: Order | None = None
    ends: Followup | None = None
    """The followup that the playbook has just run."""


@dataclass
class Reply:
    first_look: FirstLook = field(default_factory=FirstLook)
    state: NodeState | None = None
    unreadable: str | None = None
    is_skipped: bool = False
    """It is no execute node."""
    holder: Claim | None = None

    changes: list[tuple[ChangeKind, str]] = field(default_factory=list)
    followup: Followup | None = None
    may_reboot: bool = False
    """For the roles, which then edit the boot entry."""
    was_put_off: bool = False
    reason: str = ""
    """Why it was, or the soak's warning."""
    failure: str | None = None
    stalled: str | None = None


def _take_step(order: Order, host: Host, reply: Reply) -> None:
    order = order._replace(render_only=host.render_only)
    result = host.call({"order": order.to_data(), "reason": order.reason})
    data = result.data()
    for kind, text in zip(data.get("change_kinds", ()), data.get("changes", ())):
        if kind not in FILE_CHANGES:
            reply.changes.append((kind, text))
    reply.followup = data.get("followup")
    reply.may_reboot = order.purpose.reboot
    reply.was_put_off = bool(data.get("postponed") or data.get("stale"))
    reply.reason = data.get("reason", "")
    reply.stalled = data.get("stalled")
    if result.failed:
        reply.failure = result.message
        reply.stalled = "its last step failed"
    elif data.get("halted"):
        reply.failure = Failure(data["failure_kind"], data["halted"]).text


def _end_followup(errand: Errand, outcome: Outcome, host: Host, reply: Reply) -> None:
    if outcome.was_unreachable or (outcome.failure and errand.order is None):
        reply.failure = outcome.failure
        reply.stalled = "its last step failed"
    elif errand.order:
        order = errand.order._replace(reason=outcome.failure, needs=outcome.needs)
        if outcome.failure and order.step == Step.END_HARDENING:
            order = order._replace(step=Step.FAIL)
        _take_step(order, host, reply)


def _holder(result: TaskResult) -> Claim | None:
    holder = result.data().get("holder")
    if holder is None:
        return None
    return Claim(Claimant(**holder["claimant"]), holder["age"], is_released=False)


def _ask(question: Question, ours: Claimant, host: Host, reply: Reply) -> None:
    result = host.call({"question": question.to_data()})
    holder = _holder(result)
    if holder and has_ended(holder, ours):
        if question.claimant and not question.releases:
            result = host.call({"question": question._replace(replaces=holder.claimant.run).to_data()})
            holder = _holder(result)
        else:
            holder = None
    reply.holder = holder
    data = result.data()
    if "state" in data:
        reply.state = NodeState.from_data(data["state"])
    elif data.get("skip_reason"):
        reply.is_skipped = True
    else:
        reply.unreadable = result.message


def carry_out(errand: Errand, ours: Claimant, host: Host) -> Reply:
    reply = Reply(host.first_look)
    if errand.ends:
        _end_followup(errand, host.outcomes[errand.ends], host, reply)
    elif errand.order:
        _take_step(errand.order, host, reply)
    if not reply.followup:  # Otherwise the step is not over.
        _ask(errand.question, ours, host, reply)
    return reply
