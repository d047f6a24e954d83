"""The summary for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.base.text import counted, printable
from ...module_utils._engine.model.results import INFO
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
        if cause.severity != INFO and not cause.waived:
            yield f"            {cause.example}"


def _topic(lines: dict[str, list[str]]) -> Iterator[str]:
    for line, hosts in sorted(lines.items(), key=lambda item: -len(item[1]))[:_MOST_LINES]:
        yield f"  {fold(hosts, 40)}: {line}"
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more in the report"


def _exits(tally: Tally) -> Iterator[str]:
    if tally.exit_count > len(tally.exits):
        yield f"  {tally.exit_count - len(tally.exits):,} earlier ones are in the report"
    runs = tally.schedds["runs"] if tally.schedds else []
    yield from story_lines(tally.exits, [run for run in runs if run not in tally.joined][-_MOST_LINES:])


def _next_steps(tally: Tally) -> Iterator[str]:
    rules_by_remedy: dict[str, list[str]] = {}
    for cause in tally.causes:
        if cause.waived or cause.severity == INFO:
            continue
        # Each refusal has a remedy of its own.
        for remedy, _ in cause.remedies.most_common(_MOST_LINES if cause.rule in REFUSALS else 1):
            rules_by_remedy.setdefault(remedy, []).append(cause.rule)
    for remedy, rules in rules_by_remedy.items():
        yield f"  {', '.join(dict.fromkeys(rules))}: {remedy}"
    for step in sorted(tally.pending.keys() & {"restart", "reboot"}):
        yield f"  pending {step}: Run roost.htcondor.rollout with roost_rollout_{step}=true, which waits for the jobs."
    refused = {host for cause in tally.causes if cause.rule == action_refused.id for host in cause.hosts}
    if tally.pending.get("reconfig", set()) - refused:
        yield "  pending reconfig: Run roost.htcondor.rollout, which first checks what the startd would read."


def summary(title: str, tally: Tally, compared_with: str | None, footer: list[str]) -> str:
    total = sum(map(len, tally.by_status.values()))
    since = [f"  {tally.new:,} new, {tally.resolved:,} resolved"] if compared_with else []
    amount = counted(tally.exit_count, "job exit") if tally.explains else counted(tally.jobs, "running job")
    sections = {
        f"{title}: {counted(total, 'node')}, {amount}": list(_overview(tally)),
        "Progress": list(progress_lines(tally.progress)) if tally.progress else [],
        "Outcomes, from the schedds": list(outcome_lines(tally.schedds)) if tally.schedds else [],
        "Findings": list(_causes(tally)),
        "Job exits": list(_exits(tally)),
        f"Since {compared_with}": since,
        **{heading: list(_topic(lines)) for heading, lines in tally.topics.items()},
        "What to do next": list(_next_steps(tally)),
    }
    lines = [line for heading, body in sections.items() if body for line in (heading, *body, "")]
    return "\n".join(map(printable, lines + footer))
