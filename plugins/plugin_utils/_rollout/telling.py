"""What a run of the rollout says: in each pass what has changed, and at its end all that the report needs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...module_utils._engine.base.text import listed
from ...module_utils._engine.rollout.claim import Claim, Claimant
from ...module_utils._engine.rollout.machine import AT_REST, Phase, Step
from ...module_utils._engine.rollout.state import NodeState
from .._base.hostlist import fold
from .._model.parts import RolloutHistory
from .choose import Choice, why_no_disruption
from .claimants import when_it_lapses, who
from .knowledge import Knowledge, Node
from .progress import Progress, Stage, progress_lines, progress_of, set_aside
from .purposes import variables_to_finish

UNSHOWN = "no real job has shown the change"
_BETWEEN_TABLES = 300
_BETWEEN_COUNTS = 60
_MOST_PARTS = 6
_MOST_NAMED = 20


class Ending(NamedTuple):
    history: dict[str, RolloutHistory]
    progress: Progress
    reason_to_fail: str


def _hosts_by_text(texts: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    for host, text in texts:
        hosts.setdefault(text, []).append(host)
    return hosts


def _progress(known: Knowledge, choice: Choice | None) -> Progress:
    failed = {host for host, node in known.nodes.items() if node.failure}
    with_work = {host for host, node in known.nodes.items() if node.has_work or node.stalled}
    if choice:
        failed.update(choice.overdue)
    elif known.request.mode == "roll out":  # It was kept out before it knew which nodes have work.
        with_work.update(known.nodes)
    progress = progress_of(known.states, known.unseen, known.lost, failed, with_work)
    if known.request.mode == "only look":
        set_aside(progress, known.states)
    return progress


class Narrator:
    """One line for a pass that has news, and the table once nodes have come to rest at other stages."""

    def __init__(self) -> None:
        self._stages: Mapping[Stage, list[str]] = {}
        self._table_at = -math.inf
        self._told: dict[str, str] = {}
        self._told_at: dict[str, float] = {}

    def _news(self, choice: Choice, now: float) -> str:
        texts = dict(choice.waiting)
        for host in choice.soaking:  # Its text changes with each job.
            if now - self._told_at.get(host, -math.inf) < _BETWEEN_COUNTS:
                del texts[host]
            else:
                self._told_at[host] = now
        for host, step in choice.steps.items():
            if step not in (Step.ENLIST, Step.REMEMBER):
                texts[host] = step.value
        changed = [(host, text) for host, text in texts.items() if self._told.get(host) != text]
        self._told.update(changed)
        parts = [f"{fold(hosts)}: {text}" for text, hosts in _hosts_by_text(changed).items()]
        if len(parts) > _MOST_PARTS:
            parts[_MOST_PARTS:] = [f"and {len(parts) - _MOST_PARTS:,} more"]
        return "; ".join(parts)

    def lines(self, number: int, known: Knowledge, choice: Choice, now: float) -> list[str]:
        progress = _progress(known, choice)
        news = self._news(choice, now)
        heading = f"Rollout, pass {number}. {news}".rstrip()
        is_due = not choice.steps or now - self._table_at >= _BETWEEN_TABLES
        if progress["stages"] != self._stages and is_due:
            self._stages = progress["stages"]
            self._table_at = now
            return [heading, *progress_lines(progress, with_empty_stages=False)]
        if news:
            return [heading]
        return []


def warnings_of(known: Knowledge) -> list[str]:
    """After the first pass."""
    texts = []
    for host, node in known.nodes.items():
        texts += [(host, note) for note in node.notes]
        if node.refusal:
            texts.append((host, node.refusal))
    return [f"{fold(hosts)}: {text}." for text, hosts in _hosts_by_text(texts).items()]


def _would_do(state: NodeState) -> str | None:
    if state.disruption is None:
        return None
    gets = f"a {state.disruption.value}"
    if state.purpose and state.disruption == Step.MAINTAIN:
        gets = f"the site's tasks {state.purpose.tasks}"
    return why_no_disruption(state) or f"would be closed, drained, and get {gets}"


def _waiting(host: str, node: Node, choice: Choice | None, predicts: bool) -> str | None:
    state = node.state
    if node.holder:
        return f"the rollout of {who(node.holder.claimant)} has it"
    if node.unreadable or state is None:
        return f"counted as closed, since its state could not be read: {node.unreadable}"
    if node.stalled:
        return node.stalled
    if predicts and (plan := _would_do(state._replace(pending=(*state.pending, *node.first_look.pending)))):
        return plan
    if choice and host in choice.waiting:
        return choice.waiting[host]
    if state.phase in AT_REST and state.disruption:
        return _would_do(state)
    if state.takes_no_jobs:
        return f"it takes no jobs: {state.takes_no_jobs}"
    if choice and host in choice.steps and not predicts:
        return f"the next run takes its step: {choice.steps[host].value}"
    return None


def _failure(host: str, node: Node, known: Knowledge, choice: Choice | None) -> str | None:
    own = [text for text in (node.failure, node.refusal) if text]
    if choice and not node.failure:
        culprit = choice.halted_by
        if host in choice.overdue and known.request.mode == "roll out":
            own.append(choice.overdue[host])
        elif node.state and node.state.halted:
            own.insert(0, f"the rollout has stopped at {host}: {node.state.halted}")
        elif node.state and node.state.stopped_by and culprit and not _is_halted(known, culprit):
            own.insert(0, f"the rollout has stopped at {culprit}: see there")
    return "; ".join(own) or None


def _is_halted(known: Knowledge, host: str) -> bool:
    node = known.nodes.get(host)
    return bool(node and node.state and node.state.halted and not node.unreadable)


def _history(host: str, known: Knowledge, choice: Choice | None) -> RolloutHistory:
    node = known.nodes[host]
    waiting = _waiting(host, node, choice, predicts=known.request.mode == "predict")
    entry: RolloutHistory = {"steps": [text for _, text in node.changes], "waiting": waiting, "notes": list(node.notes)}
    kinds = [kind for kind, _ in node.changes]
    if known.request.options.soak_jobs and "verified" in kinds and "jobs-started" not in kinds:
        entry["notes"].append(UNSHOWN)
    failure = _failure(host, node, known, choice)
    if failure:
        entry["failure"] = failure
    return entry


def _other_rollouts(known: Knowledge, ours: Claimant) -> Iterator[str]:
    hosts_of: dict[Claimant, list[str]] = {}
    latest: dict[Claimant, Claim] = {}
    for host, node in known.nodes.items():
        if node.holder:
            other = node.holder.claimant
            hosts_of.setdefault(other, []).append(host)
            if other not in latest or node.holder.age < latest[other].age:
                latest[other] = node.holder
    for other, hosts in hosts_of.items():
        if known.request.mode == "roll out":
            yield f"Another rollout has {fold(hosts)}: that of {who(other)}. {when_it_lapses(latest[other], ours)}."
        else:
            yield f"The rollout of {who(other)} has {fold(hosts)}."


def _missing_nodes(known: Knowledge) -> Iterator[str]:
    if known.lost:
        yield (
            f"The rollout is not done: it had {fold(known.lost)}, which the inventory no longer has. Bring that back, "
            "or retire it with a waiver for left-the-collector."
        )
    changed = []
    for host in known.unseen:
        if known.last_phase(host) not in (*AT_REST, Phase.ENLISTED) and not known.nodes[host].holder:
            changed.append(host)
    if changed:
        yield f"The rollout is not done: it has changed {fold(changed)}, which cannot be read now."


def _how_to_finish(known: Knowledge) -> Iterator[str]:
    texts = [(host, listed(variables_to_finish(state), _MOST_NAMED)) for host, state in known.states.items()]
    for needs, hosts in _hosts_by_text(texts).items():
        if needs:
            yield f"To finish {fold(hosts)}, the rollout needs {needs}."


def ending(known: Knowledge, choice: Choice | None, ours: Claimant, hosts: Iterable[str], stop: str) -> Ending:
    """There is no choice in a run that only looks, or that another rollout has kept out."""
    history: dict[str, RolloutHistory] = {host: {"steps": [], "waiting": None} for host in hosts}
    for host in known.nodes:
        history[host] = _history(host, known, choice)
    obstacles = [*_other_rollouts(known, ours), *_missing_nodes(known)]
    if stop:
        obstacles.append(stop)
    progress = _progress(known, choice)
    notes = [*obstacles, *_how_to_finish(known)]
    if notes:
        progress["notes"] = notes
    if known.request.mode == "roll out":
        return Ending(history, progress, " ".join(obstacles))
    return Ending(history, progress, "")
