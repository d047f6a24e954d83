"""Chooses which nodes take their next step, and which are worth asking. Pure: it runs on the controller."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._engine.rollout.machine import AT_REST, FAILED, UNDER_WAY, Phase, Step, may_take
from ...module_utils._engine.rollout.soak_decision import Decision, Terms, Verdict, decide, terms_of, wants_comparison
from ...module_utils._engine.rollout.state import NodeState, disruption_in_words
from .bounds import Bound
from .options import Options

_GROWTH = 2
_BACK_IN_SERVICE = 300
"""Seconds. A site's health check can keep a node closed until it has run."""
_MOST_COMPARED = 20


@dataclass(frozen=True)
class View:
    """What the controller knows of the pool."""

    states: Mapping[str, NodeState]
    """Each node's latest, with the purpose that it has in this run."""
    bounds: Sequence[Bound]
    campaign: str
    fresh: Collection[str]
    """The nodes that the last pass asked, and those that no pass can ask."""
    absent: Mapping[str, Phase] = field(default_factory=dict)
    """Those that cannot be read or have left the inventory, as they were last seen."""
    awaited: Collection[str] = ()
    """Those of them that have only just stopped answering."""
    with_work: Collection[str] = ()
    """Those that needed hardening when the run began, and have not been enlisted or hardened since."""
    stalled: Collection[str] = ()
    """They take no more steps in this run."""
    refused: Collection[str] = ()
    """This run lacks what their rollout is for. They take a step only to fail."""
    reopened: Collection[str] = ()
    """This run has given up waiting for them."""
    outdated: Collection[str] = ()
    """They remember another purpose."""


@dataclass
class Choice:
    terms: Terms
    steps: dict[str, Step] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    """Why a node that is not done takes no step."""
    draining: dict[str, float] = field(default_factory=dict)
    """For how long each node that is worth waiting for has been closed."""
    soaking: dict[str, float] = field(default_factory=dict)
    """And for how long each has been waiting for real jobs."""
    overdue: dict[str, str] = field(default_factory=dict)
    """Why a soak has ended without a verdict."""
    watched: set[str] = field(default_factory=set)
    """More nodes to ask in the next pass."""
    obstacles: set[str] = field(default_factory=set)
    """Nodes that hold up others or themselves, and are worth asking now and then."""
    is_urgent: bool = False
    """A step waits only for the answers of the next pass."""
    halted_by: str | None = None

    @property
    def finished(self) -> bool:
        return not (self.steps or self.draining or self.soaking or self.is_urgent)


def needs_closing(state: NodeState) -> bool:
    return state.disruption is not None and not state.closed_by_another and not state.blocked


def why_no_disruption(state: NodeState) -> str | None:
    obstacle = state.closed_by_another or state.blocked
    if state.disruption and obstacle:
        return f"no {disruption_in_words(state.disruption)}, because {obstacle}"
    return None


def campaign_of(states: Mapping[str, NodeState], with_work: Collection[str], fresh: str) -> str:
    """Go on with the unfinished one, unless a node that it verified now has to change again."""
    unfinished = [state.campaign for state in states.values() if state.campaign and state.phase not in AT_REST]
    if not unfinished:
        return fresh
    current = max(unfinished)
    for host in with_work:
        if states[host].phase == Phase.DONE and states[host].campaign == current:
            return fresh
    return current


def _turn(state: NodeState) -> tuple[int, ...]:
    """Emptiest first, but for those that have failed to empty. A node that cannot be verified is a poor canary."""
    is_poor = bool(state.takes_no_jobs or why_no_disruption(state))
    return is_poor, state.jobs > 0, state.gave_up_since is not None, state.jobs


def _culprit(states: Mapping[str, NodeState]) -> str | None:
    """The stop is written to the others too, so that it holds while the node that failed is unreachable."""
    failed = [host for host, state in states.items() if state.phase in FAILED]
    named = [state.stopped_by for state in states.values() if state.stopped_by]
    return min(failed or named, default=None)


class _Chooser:
    def __init__(self, view: View, options: Options) -> None:
        self.view = view
        self.options = options
        in_turn = sorted(view.states, key=lambda host: (*_turn(view.states[host]), host))
        self.states = {host: view.states[host] for host in in_turn if host not in view.stalled}
        self.movable = {host: state for host, state in self.states.items() if host not in view.refused}
        self.closed = set(view.absent)
        for host, state in view.states.items():
            if state.is_held_closed or state.closed_by_another:
                self.closed.add(host)
        self.verified = [state for host, state in view.states.items() if self._is_verified(host)]
        self.comparable = self._nodes_to_compare()
        self.compared = [host for host in self.comparable if host in view.fresh]
        self.choice = Choice(self._terms())
        self.verdicts: dict[str, Verdict] = {}
        for host, state in self.states.items():
            if state.look:
                self.verdicts[host] = decide(state.look, self.choice.terms)
        self.parked: set[str] = set()
        """Nodes that cannot be verified in this run through no fault of the change. They hold up no other."""

    def _is_verified(self, host: str) -> bool:
        state = self.view.states[host]
        is_done = state.phase == Phase.DONE and state.campaign == self.view.campaign
        return is_done and not state.takes_no_jobs and host not in self.view.with_work

    def _nodes_to_compare(self) -> list[str]:
        """Those without the change, busy ones first. In the last waves, only verified ones are left."""
        unchanged, verified = [], []
        for host, state in self.view.states.items():
            if self._is_verified(host):
                verified.append(host)
            elif state.phase in (*AT_REST, Phase.ENLISTED) and not state.is_held_closed:
                unchanged.append(host)
        return sorted(unchanged or verified, key=lambda host: -self.view.states[host].jobs)

    def _terms(self) -> Terms:
        """A node that was verified without real jobs has been no canary for them."""
        states, options = self.view.states, self.options
        shown = [state for state in self.verified if state.good_jobs >= options.soak_jobs]
        return terms_of(
            jobs=options.soak_jobs,
            timeout=options.soak_timeout,
            required=options.soak_required,
            is_canary=len(shown) < options.canary,
            pool=[state.lately for state in states.values()],
            unchanged=[states[host].lately for host in self.compared],
        )

    def compare_failing_nodes(self) -> bool:
        """Says whether the last pass has asked the nodes to compare with."""
        for state in self.states.values():
            if state.look and self.options.soak_jobs and wants_comparison(state.look):
                wanted = self.comparable[:_MOST_COMPARED]
                self.choice.watched.update(wanted)
                return len(self.compared) >= len(wanted)
        return True

    def fail_nodes(self) -> None:
        is_compared = self.compare_failing_nodes()
        for host, state in self.states.items():
            verdict = self.verdicts.get(host)
            if state.phase == Phase.RESTORING:
                self.choice.steps[host] = Step.RESTORE
            elif state.phase == Phase.MAINTAINING:  # The tasks end within their pass, so these were another run's.
                self.choice.steps[host] = Step.FAIL
            elif verdict and verdict.decision == Decision.REJECT and is_compared:
                self.choice.steps[host] = Step.REJECT
            elif verdict and verdict.decision == Decision.REJECT:
                self.choice.watched.add(host)
                self.choice.is_urgent = True

    def wind_down(self, culprit: str) -> None:
        self.choice.halted_by = culprit
        for host, state in self.movable.items():
            if state.phase in (*AT_REST, *FAILED):
                continue
            self.choice.waiting[host] = f"the rollout has stopped at {culprit}"
            if host in self.choice.steps:
                continue
            if state.phase == Phase.RESTARTED:
                self.choice.steps[host] = Step.VERIFY
            elif not state.stopped_by or (state.is_held_closed and not state.must_verify):
                self.choice.steps[host] = Step.STOP

    def advance_closed(self, host: str, state: NodeState) -> None:
        choice = self.choice
        closed_for = state.closed_for or 0
        obstacle = state.blocked or "it has running jobs"
        if state.disruption is None:
            choice.steps[host] = Step.VERIFY
        elif state.closed_by_another:
            choice.waiting[host] = f"it stays closed: {why_no_disruption(state)}"
            choice.obstacles.add(host)
        elif state.reopened_behind_us:
            choice.steps[host] = Step.CLOSE
        elif not state.jobs and not state.blocked:
            choice.steps[host] = state.disruption
        elif closed_for < self.options.drain_timeout:
            choice.waiting[host] = f"closed, and waiting: {obstacle}"
            choice.draining[host] = closed_for
        elif self.options.on_timeout == "reopen" and not state.must_verify:
            choice.steps[host] = Step.GIVE_UP
        else:
            choice.waiting[host] = f"it did not empty in time, and stays closed: {obstacle}"
            choice.watched.add(host)

    def wait_for_service(self, host: str, state: NodeState, seconds: float) -> None:
        """A node that has stopped taking jobs since the change keeps its place, as the change may be why."""
        reason = f"not verified, since it takes no jobs: {state.takes_no_jobs}"
        self.choice.waiting[host] = reason
        self.choice.obstacles.add(host)
        patience = self.options.soak_timeout
        if patience is None:
            patience = _BACK_IN_SERVICE
        if state.took_no_jobs:
            self.parked.add(host)
        elif seconds < patience:
            self.choice.soaking[host] = seconds
        else:
            self.choice.overdue[host] = f"{reason}. It took them before the change"

    def advance_soaking(self, host: str, state: NodeState) -> None:
        choice = self.choice
        verdict = self.verdicts[host]
        seconds = state.look.seconds if state.look else 0
        if state.takes_no_jobs:
            self.wait_for_service(host, state, seconds)
        elif verdict.decision == Decision.WAIT:
            choice.waiting[host] = verdict.reason
            choice.soaking[host] = seconds
        elif verdict.decision == Decision.OVERDUE:
            choice.waiting[host] = verdict.reason
            choice.overdue[host] = verdict.reason
            choice.watched.add(host)
        elif state.disruption:
            choice.waiting[host] = f"not verified: {why_no_disruption(state)}"
            choice.obstacles.add(host)
            self.parked.add(host)
        else:
            choice.steps[host] = Step.ACCEPT

    def advance(self, host: str, state: NodeState) -> None:
        """The steps that depend on no other node."""
        if state.phase not in UNDER_WAY:
            return
        if state.phase == Phase.RESTARTED:
            self.choice.steps[host] = Step.VERIFY
        elif state.closed_itself and may_take(state.phase, Step.REOPEN):  # The other nodes have excused its failures.
            self.choice.steps[host] = Step.REOPEN
        elif state.phase == Phase.HARDENING or host in self.view.with_work:
            self.choice.steps[host] = Step.HARDEN
        elif state.phase == Phase.CLOSED:
            self.advance_closed(host, state)
        elif needs_closing(state):
            if self.has_given_up(host):
                self.choice.waiting[host] = "it did not empty in time, and was reopened"
                self.parked.add(host)
        elif state.phase == Phase.HARDENED:
            self.choice.steps[host] = Step.VERIFY
        else:
            self.advance_soaking(host, state)

    def has_given_up(self, host: str) -> bool:
        """A run closes a node once. A later one tries again if the node is empty, or has been open as long."""
        state = self.view.states[host]
        if host in self.view.reopened:
            return True
        return state.jobs > 0 and state.gave_up_since is not None and state.gave_up_since < self.options.drain_timeout

    def window(self, for_busy_nodes: bool) -> int:
        """The canary at first. Then it grows with the verified nodes, of which idle ones vouch for no busy one."""
        verified = self.verified
        if for_busy_nodes and self.choice.terms.soaks:
            verified = [state for state in verified if state.good_jobs or state.jobs]
        if len(verified) < self.options.canary:
            return self.options.canary
        return _GROWTH * len(verified)

    def admit(self, enlisted: Sequence[str]) -> None:
        under_way = [host for host, phase in self.view.absent.items() if phase in UNDER_WAY]
        self.choice.obstacles.update(under_way)
        for host in under_way:
            if host in self.view.awaited:
                self.choice.waiting[host] = "it gives no answer"
                self.choice.draining[host] = 0
        draining = 0
        for host, state in self.view.states.items():
            if state.phase in UNDER_WAY and host not in self.parked:
                under_way.append(host)
                if state.jobs and state.disruption:
                    draining += 1
        most_for_busy = self.window(for_busy_nodes=True)
        most_for_empty = self.window(for_busy_nodes=False) + draining  # It need not wait for those.
        for host in enlisted:
            state = self.states[host]
            most = most_for_busy if state.jobs else most_for_empty
            if len(under_way) < most:
                self.choice.steps[host] = Step.HARDEN
                under_way.append(host)
                continue
            self.choice.waiting[host] = "its wave has not come yet"
            if state.phase != Phase.ENLISTED or state.campaign != self.view.campaign:
                self.choice.steps[host] = Step.ENLIST

    def full_bound(self, host: str) -> str | None:
        for bound in self.view.bounds:
            if host not in bound.hosts:
                continue
            closed = len(self.closed & bound.hosts)
            if closed >= bound.most:
                return bound.when_full(closed)
        return None

    def close_some(self, candidates: Sequence[str], empty_nodes_follow: bool) -> None:
        """Any node can have closed or failed meanwhile, so all are asked just before one more is closed."""
        choice = self.choice
        everyone = self.view.states.keys() | self.view.absent.keys()
        is_surveyed = everyone.issubset(self.view.fresh)
        for host in candidates:
            full = self.full_bound(host)
            if full:
                choice.waiting[host] = full
            elif self.states[host].jobs and empty_nodes_follow:
                choice.waiting[host] = "empty nodes go first"
            elif is_surveyed:
                choice.steps[host] = Step.CLOSE
                self.closed.add(host)
            else:
                choice.watched.update(everyone)
                choice.is_urgent = True
                return
        if any(host in choice.waiting for host in candidates):
            choice.obstacles.update(self.closed)

    def _is_enlisted(self, host: str) -> bool:
        phase = self.states[host].phase
        return phase == Phase.ENLISTED or (phase in AT_REST and host in self.view.with_work)

    def _waits_for_closing(self, host: str) -> bool:
        state = self.states[host]
        is_open = state.phase in (Phase.HARDENED, Phase.SOAKING)
        return is_open and needs_closing(state) and host not in self.parked and host not in self.choice.steps

    def go_on(self) -> None:
        steps = self.choice.steps
        for host, state in self.movable.items():
            self.advance(host, state)
        enlisted = [host for host in self.movable if self._is_enlisted(host)]
        self.admit(enlisted)
        following = [*enlisted, *(host for host, step in steps.items() if step == Step.HARDEN)]
        empty_nodes_follow = any(not self.states[host].jobs and host not in self.closed for host in following)
        self.close_some([host for host in self.movable if self._waits_for_closing(host)], empty_nodes_follow)
        for host, state in self.movable.items():
            if host in self.view.outdated and host not in steps and may_take(state.phase, Step.REMEMBER):
                steps[host] = Step.REMEMBER
            # Its jobs have the change while it waits for its turn, and judge it as in a soak.
            verdict = self.verdicts.get(host)
            if state.phase == Phase.HARDENED and verdict and verdict.decision == Decision.WAIT:
                self.choice.watched.add(host)


def choose(view: View, options: Options) -> Choice:
    chooser = _Chooser(view, options)
    choice = chooser.choice
    chooser.fail_nodes()
    culprit = _culprit(view.states)
    if culprit:
        chooser.wind_down(culprit)
    elif not choice.steps and not choice.is_urgent:  # Otherwise a halt is coming, so nothing else begins.
        chooser.go_on()
    return choice
