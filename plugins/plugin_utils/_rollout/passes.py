"""One run of the rollout, as a series of passes. Each takes in the nodes' replies, and gives them new errands."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ...module_utils._engine.model.purpose import Purpose
from ...module_utils._engine.rollout.claim import Claimant
from ...module_utils._engine.rollout.machine import Phase, Step, may_take
from ...module_utils._engine.rollout.orders import Followup, Order, Question
from ...module_utils._engine.rollout.soak_decision import Terms
from .choose import Choice, choose
from .errands import Errand, Reply
from .knowledge import Inventory, Knowledge
from .options import Request
from .telling import Ending, Narrator, ending, warnings_of

_LONGEST_WAIT = 600
_SOAK_POLL = 10
_SLOWING = 20
"""A node that has waited for some time is asked again after this part of it."""
_POLLS_TO_RECHECK = 20
_MOST_TRIES = 30
_ENDINGS = {"roles": (Phase.HARDENING, Step.END_HARDENING), "tasks": (Phase.MAINTAINING, Step.END_MAINTENANCE)}


class Pass(NamedTuple):
    """What the controller does before the errands are carried out."""

    lines: Collection[str] = ()
    warnings: Collection[str] = ()
    wait: float = 0


def seconds_to_wait(choice: Choice, poll: float) -> float:
    """A drain of days is looked at less often. A soak is not, since a bad node swallows jobs meanwhile."""
    if choice.soaking:
        return min(poll, max(_SOAK_POLL, min(choice.soaking.values()) / _SLOWING))
    youngest = min(choice.draining.values(), default=0)
    return max(poll, min(youngest / _SLOWING, _LONGEST_WAIT))


class Rollout:
    def __init__(self, request: Request, inventory: Inventory, claimant: Claimant) -> None:
        self.request = request
        self.claimant = claimant
        self.known = Knowledge(request, inventory, fresh_campaign=claimant.run)
        self.number = 0
        """Of the passes that are over."""
        self.errands = self._questions(inventory.hosts)
        self.ending: Ending | None = None
        self._hosts = inventory.hosts
        self._narrator = Narrator()
        self._is_releasing = False
        self._has_chosen = False
        self._stop = ""
        self._to_clear: set[str] = set()
        self._tries: dict[str, tuple[Step, int]] = {}
        """How often in a row each node has been chosen for the same step."""
        self._rechecked_at = 0.0

    def _question(self, releases: bool = False) -> Question:
        if self.request.mode != "roll out":
            return Question()
        return Question(self.claimant, releases=releases)

    def _questions(self, hosts: Iterable[str], releases: bool = False) -> dict[str, Errand]:
        known = self.known
        errand = Errand(self._question(releases))
        return {host: errand for host in hosts if host in known.nodes and host not in known.dropped}

    def _give_orders(self, steps: Mapping[str, Step], terms: Terms, reason: str = "") -> None:
        states = self.known.states
        for host, step in steps.items():
            state = states[host]
            order = Order(
                step=step,
                phase=state.phase,
                attempt=state.attempt,
                run=self.claimant.run,
                campaign=self.known.campaign,
                purpose=state.purpose or Purpose(),
                terms=terms,
                reason=reason,
                tasks_done=self.request.options.tasks_done,
            )
            self.errands[host] = Errand(self._question(), order)

    def _errand_after(self, followup: Followup, order: Order | None) -> Errand:
        if order is None or followup not in _ENDINGS:
            return Errand(self._question(), ends=followup)
        phase, step = _ENDINGS[followup]
        return Errand(self._question(), order._replace(step=step, phase=phase, attempt=order.attempt + 1), followup)

    def _end_followups(self, replies: Mapping[str, Reply]) -> bool:
        """The others are asked again, since a followup takes long."""
        errands = self._questions(replies)
        for host in errands:
            followup = replies[host].followup
            if followup:
                errands[host] = self._errand_after(followup, self.errands[host].order)
        if not any(errand.ends for errand in errands.values()):
            return False
        self.errands = errands
        return True

    def _clear(self) -> bool:
        """Only what had halted when the run began."""
        steps = {}
        for host in self._to_clear:
            node = self.known.nodes[host]
            if node.state is None or node.unreadable or node.stalled or node.refusal:
                continue
            if node.state.phase == Phase.RESTORING:
                steps[host] = Step.RESTORE
            elif may_take(node.state.phase, Step.CLEAR):
                steps[host] = Step.CLEAR
            elif node.state.stopped_by and may_take(node.state.phase, Step.RESUME):
                steps[host] = Step.RESUME
        self._to_clear = {host for host, step in steps.items() if step == Step.RESTORE}
        if not steps:
            return False
        self.known.record(steps)
        self.errands = self._questions(self.known.nodes)
        self._give_orders(steps, Terms())
        return True

    def _release(self) -> None:
        """The last pass asks every node, so that the report is from fresh answers."""
        self._is_releasing = True
        free = [host for host, node in self.known.nodes.items() if not node.holder]
        self.errands = self._questions(free, releases=True)

    def _is_kept_out(self) -> bool:
        return self.request.mode == "roll out" and any(node.holder for node in self.known.nodes.values())

    def _finish(self) -> None:
        choice = None
        if self.request.mode != "only look" and not self._is_kept_out():
            choice = choose(self.known.view(), self.request.options)
        if choice and self.request.mode == "roll out":
            self.known.record({})
        self.errands = {}
        self.ending = ending(self.known, choice, self.claimant, self._hosts, self._stop)

    def _stall_repeaters(self, choice: Choice, replies: Mapping[str, Reply]) -> None:
        """So that every run ends, whatever keeps a step from having its effect."""
        earlier, self._tries = self._tries, {}
        for host, step in choice.steps.items():
            last_step, tries = earlier.get(host, (step, 0))
            if last_step != step:
                tries = 0
            self._tries[host] = (step, tries + 1)
            if tries >= _MOST_TRIES and host in replies and self.errands[host].order:
                node = self.known.nodes[host]
                node.stalled = replies[host].reason or "its last step had no effect"
                node.failure = f"the step {step.value} was tried again and again: {node.stalled}"

    def _hosts_to_ask(self, choice: Choice, now: float) -> set[str]:
        hosts = {*choice.steps, *choice.draining, *choice.soaking, *choice.watched}
        if now - self._rechecked_at >= _POLLS_TO_RECHECK * self.request.options.poll:
            self._rechecked_at = now
            hosts.update(choice.obstacles)
        return hosts

    def _choose(self, replies: Mapping[str, Reply], now: float) -> Pass:
        options = self.request.options
        choice = choose(self.known.view(), options)
        if choice.finished or self._stop or (options.one_pass and self._has_chosen):
            self.known.record({})
            self._release()
            return Pass()
        self._has_chosen = True
        self._stall_repeaters(choice, replies)
        lines = self._narrator.lines(self.number, self.known, choice, now)
        self.errands = self._questions(self._hosts_to_ask(choice, now))
        steps = {host: step for host, step in choice.steps.items() if not self.known.nodes[host].stalled}
        put_off = {host for host, reply in replies.items() if reply.was_put_off}
        if put_off.issuperset(steps) and not choice.is_urgent and not options.one_pass:
            self.known.record({})
            return Pass(lines, wait=seconds_to_wait(choice, options.poll))
        self.known.record(steps)
        self._give_orders(steps, choice.terms, reason=choice.halted_by or "")
        return Pass(lines)

    def _settle(self, replies: Mapping[str, Reply], now: float) -> list[str]:
        if self.request.mode == "only look" or self._is_kept_out():
            return []
        self.known.settle({host: reply.first_look for host, reply in replies.items()})
        self._rechecked_at = now
        if self.request.options.clear:
            self._to_clear = set(self.known.nodes)
        return warnings_of(self.known)

    def stop(self, reason: str) -> None:
        """No more steps are chosen, and the run fails."""
        self._stop = reason

    def next_pass(self, replies: Mapping[str, Reply], now: float, dropped: Collection[str] = ()) -> Pass:
        """There is a reply to each errand. The dropped hosts are those that Ansible has taken out of the play."""
        steps = {host: errand.order.step for host, errand in self.errands.items() if errand.order}
        self.known.take_in(replies, steps)
        for host in self.known.nodes.keys() & dropped:
            self.known.drop(host)
        self.number += 1
        warnings = []
        if self.number == 1:
            warnings = self._settle(replies, now)
        if self._is_releasing or self.request.mode != "roll out":
            self._finish()
        elif self._end_followups(replies):
            pass
        elif self._is_kept_out():
            self._release()
        elif not self._clear():
            return self._choose(replies, now)._replace(warnings=warnings)
        return Pass(warnings=warnings)
