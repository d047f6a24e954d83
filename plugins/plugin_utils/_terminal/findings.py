"""Which findings are told in full, and which share one line."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.rules.closed import HOLD_RULES
from ...module_utils._engine.rules.managed import rollout_halted
from ...module_utils._engine.rules.unaudited import OF_ROLES, REFUSALS
from .._base.hostlist import fold
from .._report.comparison import WEIGHTS
from .._report.tally import Cause, Tally
from . import advice
from .answer import is_about_one_job
from .lines import Line, Section, headed
from .run import Run

_MOST_CAUSES = 10


def _is_told_in_full(run: Run, tally: Tally, cause: Cause) -> bool:
    """A playbook that was asked for something else tells only of what its own run may have caused."""
    if not cause.advice:
        return False
    if run.is_verbose:
        return True
    if cause.rule in REFUSALS:
        return not cause.waived
    if not cause.needs_attention:
        return False
    if run.playbook.explains:
        return not is_about_one_job(tally)
    if run.asks_for_findings or any(cause.rule == rule.id for rule in OF_ROLES):
        return True
    if cause.rule == rollout_halted.id:
        return run.playbook.shows_progress
    asks_for_this_run = any(run.playbook.name in one.fix.get("playbooks", ()) for one in cause.advice.values())
    return cause.is_new and cause.rule not in HOLD_RULES and not asks_for_this_run


def _weightiest_first(kind: tuple[str, str]) -> tuple[int, str]:
    weight, name = kind
    return (*WEIGHTS, "pending").index(weight), name


def _in_one_line(heading: str, hosts_by_kind: Mapping[tuple[str, str], Collection[str]]) -> Section:
    """The kinds are pairs of a weight and a rule."""
    kinds = sorted(hosts_by_kind, key=_weightiest_first)
    if not kinds:
        return []
    rules_by_weight: dict[str, list[str]] = {}
    for weight, rule in kinds:
        rules_by_weight.setdefault(weight, []).append(rule)
    hosts = {host for kind in kinds for host in hosts_by_kind[kind]}
    rules = "; ".join(f"{weight} {', '.join(names)}" for weight, names in rules_by_weight.items())
    return [Line(f"{heading}, on {counted(len(hosts), 'node')}: {rules}.", kinds[0][0])]


def _told_elsewhere(run: Run, cause: Cause, effects: Collection[str]) -> bool:
    """In a job's story, among the closed nodes, or on the line of the finding that it follows from."""
    if run.playbook.explains:
        return True
    if cause.rule in HOLD_RULES:
        return not run.asks_for_findings
    return cause.rule in effects and not cause.advice


def findings(run: Run, tally: Tally) -> Iterator[Section]:
    in_full = [cause for cause in tally.causes if _is_told_in_full(run, tally, cause)]
    if not run.is_verbose:
        in_full = in_full[:_MOST_CAUSES]
    items = [item for cause in in_full for item in advice.items_of(cause, run.is_verbose)]
    others: dict[tuple[str, str], Collection[str]] = {}
    if run.asks_for_findings or run.is_verbose or run.playbook.applies_roles or run.playbook.undoes_roles:
        items += advice.pending_items(tally, run.playbook)
    else:
        others = {("pending", step): pending.hosts for step, pending in tally.pending.items()}
    yield list(advice.lines_of(items, run.commands))
    effects: set[str] = set()
    for cause in in_full:
        effects.update(cause.effects)
    for cause in tally.causes:
        if cause.needs_attention and cause not in in_full and not _told_elsewhere(run, cause, effects):
            others[cause.weight, cause.rule] = cause.hosts
    yield _in_one_line("Also found", others)


def standing(run: Run, tally: Tally) -> Section:
    heading = "Found earlier, and not seen to be gone"
    if not run.is_verbose:
        weighty = {kind: hosts for kind, hosts in tally.standing.items() if kind[0] in ("critical", "warning")}
        return _in_one_line(heading, weighty)
    texts = []
    for weight, rule in sorted(tally.standing, key=_weightiest_first):
        hosts = tally.standing[weight, rule]
        texts.append(f"  {weight:<9} {rule} on {counted(len(hosts), 'node')}: {fold(hosts)}")
    return headed(heading, texts)
