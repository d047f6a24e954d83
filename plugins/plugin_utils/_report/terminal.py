"""The summary for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._engine.base.text import counted, printable
from ...module_utils._engine.rules.unaudited import REFUSALS, action_refused
from .._base.hostlist import fold
from .._rollout.progress import progress_lines
from .story import outcome_lines, story_lines
from .tally import Tally

_MOST_LINES = 12


def _overview(tally: Tally) -> Iterator[str]:
    for status, hosts in tally.by_status.items():
        if hosts:
            yield f"  {status:<12}{len(hosts):>5}  {fold(hosts)}"


def _causes(tally: Tally) -> Iterator[str]:
    for cause in tally.causes:
        label = "waived" if cause.waived else cause.severity
        yield f"  {label:<9} {cause.rule} on {counted(len(cause.hosts), 'node')}: {fold(cause.hosts)}"
        if cause.needs_attention:
            yield f"            {cause.example}"


def _topic(hosts_by_line: dict[str, list[str]]) -> Iterator[str]:
    commonest_first = sorted(hosts_by_line, key=lambda line: -len(hosts_by_line[line]))
    for line in commonest_first[:_MOST_LINES]:
        yield f"  {fold(hosts_by_line[line], 40)}: {line}"
    if len(hosts_by_line) > _MOST_LINES:
        yield f"  and {len(hosts_by_line) - _MOST_LINES:,} more in the report"


def _exits(tally: Tally) -> Iterator[str]:
    if tally.exit_count > len(tally.exits):
        yield f"  {tally.exit_count - len(tally.exits):,} earlier ones are in the report"
    only_at_schedd = []
    if tally.schedds:
        only_at_schedd = [run for run in tally.schedds["runs"] if run not in tally.joined]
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


def _sections(title: str, tally: Tally, compared_with: str | None) -> Iterator[tuple[str, Iterable[str]]]:
    yield f"{title}: {_totals(tally)}", _overview(tally)
    if tally.progress:
        yield "Progress", progress_lines(tally.progress)
    if tally.schedds:
        yield "Outcomes, from the schedds", outcome_lines(tally.schedds)
    yield "Findings", _causes(tally)
    yield "Job exits", _exits(tally)
    if compared_with:
        yield f"Since {compared_with}", [f"  {tally.new:,} new, {tally.resolved:,} resolved"]
    for heading, hosts_by_line in tally.topics.items():
        yield heading, _topic(hosts_by_line)
    yield "What to do next", [*_remedies(tally), *_pending_steps(tally)]


def summary(title: str, tally: Tally, compared_with: str | None, footer: list[str]) -> str:
    lines = []
    for heading, section in _sections(title, tally, compared_with):
        body = list(section)
        if body:
            lines += [heading, *body, ""]
    return "\n".join(printable(line) for line in lines + footer)
