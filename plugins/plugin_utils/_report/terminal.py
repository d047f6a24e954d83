"""The summary for a person at a terminal."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from ...module_utils._engine.base.text import counted, printable
from ...module_utils._engine.rules.unaudited import REFUSALS, action_refused
from .._base.hostlist import CUT, fold, short_form
from .._base.times import iso
from .._rollout.progress import progress_lines
from .comparison import WEIGHTS
from .story import outcome_lines, story_lines
from .tally import Cause, Tally

_MOST_LINES = 12


def _overview(tally: Tally) -> Iterator[str]:
    for status, hosts in tally.by_status.items():
        if hosts:
            yield f"  {status:<12}{len(hosts):>5}  {fold(hosts)}"


def _weight(cause: Cause) -> str:
    return "waived" if cause.waived else cause.severity


def _causes(tally: Tally) -> Iterator[str]:
    for cause in tally.causes:
        yield f"  {_weight(cause):<9} {cause.rule} on {counted(len(cause.hosts), 'node')}: {fold(cause.hosts)}"
        if cause.needs_attention:
            yield f"            {cause.example}"


def _standing(tally: Tally) -> Iterator[str]:
    for weight, rule in sorted(tally.standing, key=lambda kind: (WEIGHTS.index(kind[0]), kind[1])):
        hosts = tally.standing[weight, rule]
        yield f"  {weight:<9} {rule} on {counted(len(hosts), 'node')}: {fold(hosts)}"


def _since(tally: Tally) -> Iterator[str]:
    if not tally.compared:
        yield "  no node could be compared"
        return
    counts = f"  {tally.new.total:,} new, {tally.resolved.total:,} resolved"
    nodes = sum(len(hosts) for status, hosts in tally.by_status.items() if status != "skipped")
    if tally.compared < nodes:
        counts += f", on the {tally.compared:,} of {nodes:,} nodes that could be compared"
    yield counts
    if len(tally.last_seen) > 1:
        yield f"  each node is compared with its own last result, the oldest from {iso(min(tally.last_seen))}"
    for label, by_rule in (("new", tally.new), ("resolved", tally.resolved)):
        for rule, count in by_rule.findings.most_common():
            yield f"  {label:<9} {rule} ({count:,}): {fold(by_rule.hosts[rule])}"


def _topic(hosts_by_line: dict[str, list[str]]) -> Iterator[str]:
    commonest_first = sorted(hosts_by_line, key=lambda line: -len(hosts_by_line[line]))
    for line in commonest_first[:_MOST_LINES]:
        yield f"  {fold(hosts_by_line[line], 40)}: {line}"
    if len(hosts_by_line) > _MOST_LINES:
        yield f"  and {len(hosts_by_line) - _MOST_LINES:,} more in the report"


def _exits(tally: Tally) -> Iterator[str]:
    if tally.exit_count > tally.listed_exits:
        yield f"  {tally.exit_count - tally.listed_exits:,} earlier ones are only counted"
    if tally.listed_exits > len(tally.exits):
        yield f"  {tally.listed_exits - len(tally.exits):,} earlier ones are in the report"
    only_at_schedd = []
    if tally.schedds:
        only_at_schedd = [run for run in tally.schedds["runs"] if not run.get("has_exit")]
        unlisted = tally.schedds.get("run_count", 0) - len(tally.schedds["runs"])
        if unlisted > 0:
            yield f"  {counted(unlisted, 'earlier run')} at the schedds are only counted"
    if len(only_at_schedd) > _MOST_LINES:
        yield f"  {len(only_at_schedd) - _MOST_LINES:,} earlier ones that only a schedd knows are in the report"
    yield from story_lines(tally.exits, only_at_schedd[-_MOST_LINES:])


def _remedies(tally: Tally) -> Iterator[str]:
    rules_by_remedy: dict[str, list[str]] = {}
    for cause in tally.causes:
        if not cause.needs_attention:
            continue
        shown = 1
        if cause.rule in REFUSALS:  # Each refusal has a remedy of its own.
            shown = _MOST_LINES
        for remedy, _ in cause.remedies.most_common(shown):
            rules_by_remedy.setdefault(remedy, []).append(cause.rule)
    for remedy, rules in rules_by_remedy.items():
        yield f"  {', '.join(dict.fromkeys(rules))}: {remedy}"


def _pending_steps(tally: Tally) -> Iterator[str]:
    for step in ("reboot", "restart"):
        if step in tally.pending:
            advice = f"Run roost.htcondor.rollout with roost_rollout_{step}=true, which waits for the jobs."
            yield f"  pending {step}: {advice}"
    # Where the reconfig was refused, the refusal's remedy comes first.
    to_reconfigure = set(tally.pending.get("reconfig", ()))
    for cause in tally.causes:
        if cause.rule == action_refused.id:
            to_reconfigure -= cause.hosts
    if to_reconfigure:
        yield "  pending reconfig: Run roost.htcondor.rollout, which first checks what the startd would read."


def _totals(tally: Tally) -> str:
    nodes = counted(sum(len(hosts) for hosts in tally.by_status.values()), "node")
    if tally.explains:
        return f"{nodes}, {counted(tally.exit_count, 'job exit')}"
    return f"{nodes}, {counted(tally.jobs, 'running job')}"


def _sections(title: str, tally: Tally) -> Iterator[tuple[str, Iterable[str]]]:
    yield f"{title}: {_totals(tally)}", _overview(tally)
    if tally.progress:
        yield "Progress", progress_lines(tally.progress)
    if tally.schedds:
        yield "Outcomes, from the schedds", outcome_lines(tally.schedds)
    yield "Findings", _causes(tally)
    yield "Found earlier, and not seen to be gone", _standing(tally)
    yield "Who killed jobs", tally.killers.lines()
    yield "Job exits", _exits(tally)
    if tally.last_seen:
        yield f"Since {iso(max(tally.last_seen))}", _since(tally)
    for heading, hosts_by_line in tally.topics.items():
        yield heading, _topic(hosts_by_line)
    yield "What to do next", [*_remedies(tally), *_pending_steps(tally)]


def node_lists(tally: Tally) -> dict[str, dict[str, str]]:
    """By heading and line, the whole of each list of nodes that the summary may cut."""
    lists: dict[str, Mapping[str, Collection[str]]] = {
        "status": {status: hosts for status, hosts in tally.by_status.items() if hosts},
        "findings": {f"{_weight(cause)} {cause.rule}": cause.hosts for cause in tally.causes},
        "standing": {f"{weight} {rule}": hosts for (weight, rule), hosts in tally.standing.items()},
        "killers": {one.killer: one.hosts for one in tally.killers.worst_first()},
        "new": tally.new.hosts,
        "resolved": tally.resolved.hosts,
    }
    if tally.progress:
        lists["progress"] = {stage: hosts for stage, hosts in tally.progress["stages"].items() if hosts}
    for heading, hosts_by_line in tally.topics.items():
        lists[heading] = {line: hosts for line, hosts in hosts_by_line.items() if len(hosts) > 1}
    whole = {}
    for heading, hosts_of in lists.items():
        if hosts_of:
            whole[heading] = {line: short_form(hosts) for line, hosts in hosts_of.items()}
    return whole


def summary(title: str, tally: Tally, footer: list[str]) -> str:
    lines = []
    for heading, section in _sections(title, tally):
        body = list(section)
        if body:
            lines += [heading, *body, ""]
    if any(CUT in line for line in lines):
        lines.append(f"Each list of nodes that ends in {CUT} is whole in the report, under node_lists.")
    return "\n".join(printable(line) for line in lines + footer)
