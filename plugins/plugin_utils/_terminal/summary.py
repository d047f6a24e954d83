"""Puts the summary's sections in order. It begins with what the playbook was asked."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from ...module_utils._engine.base.text import counted, printable
from .._base.hostlist import CUT, fold, short_form
from .._report import topics
from .._report.tally import Tally
from . import since
from .answer import MOST_LINES, answer, topic
from .findings import findings, standing
from .lines import Line, Section, plain_lines
from .run import Run

_MOST_SIDE_LINES = 4
_IN_WORDS = {"clean": "clean", "findings": "with findings", "skipped": "skipped"}
"""The other statuses get a line of their own, with their nodes."""


def _totals(run: Run, tally: Tally) -> str:
    nodes = counted(sum(len(hosts) for hosts in tally.by_status.values()), "node")
    if run.playbook.explains:
        return f"{run.title}: {nodes}, {counted(tally.exit_count, 'job exit')}."
    by_status = []
    for status, hosts in tally.by_status.items():
        if hosts:
            by_status.append(f"{len(hosts):,} {_IN_WORDS.get(status, status)}")
    return f"{run.title}: {nodes} ({', '.join(by_status) or 'none'}), {counted(tally.jobs, 'running job')}."


def _statuses(run: Run, tally: Tally) -> Section:
    lines = []
    for status, hosts in tally.by_status.items():
        if hosts and status not in _IN_WORDS:
            weight = "critical" if status == "failed" else "warning"
            lines.append(Line(f"{status:<12}{len(hosts):>5}  {fold(hosts)}", weight))
        elif hosts and run.is_verbose:
            lines.append(Line(f"{status:<12}{len(hosts):>5}  {fold(hosts)}"))
    return lines


def _side_topics(run: Run, tally: Tally, headings: Sequence[str]) -> Iterator[Section]:
    for heading in headings:
        yield topic(tally, heading, MOST_LINES if run.is_verbose else _MOST_SIDE_LINES)


def _sections(run: Run, tally: Tally) -> Iterator[Section]:
    if run.asks_for_findings:
        yield [Line(_totals(run, tally))]
    yield from answer(run, tally)
    yield _statuses(run, tally)
    yield from _side_topics(run, tally, topics.TROUBLES)
    if not run.asks_for_findings:
        yield from _side_topics(run, tally, [topics.CLOSED])
    yield from findings(run, tally)
    yield standing(run, tally)
    yield from _side_topics(run, tally, topics.REMARKS)
    if run.is_verbose:
        yield from _side_topics(run, tally, topics.DETAILS)
        yield plain_lines(since.in_full(tally))
    else:
        yield plain_lines(since.in_short(tally))


def _last_line(run: Run, tally: Tally, folder: Path) -> str:
    text = f"Report: {folder}/report.html and report.json."
    if not run.asks_for_findings:
        text = f"{_totals(run, tally)} {text}"
    unshown = [cause for cause in tally.causes if not cause.needs_attention]
    if unshown and not run.is_verbose:
        text += f" -v shows {counted(len(unshown), 'more kind')} of finding."
    return text


def summary(run: Run, tally: Tally, remarks: Sequence[str]) -> list[Line]:
    lines = []
    for section in _sections(run, tally):
        if section:
            lines += [*section, Line()]
    if any(CUT in line.text for line in lines):
        lines.append(Line(f"Each list of nodes that ends in {CUT} is whole in the report, under node_lists."))
    lines += plain_lines([*remarks, _last_line(run, tally, run.commands.folder)])
    return [line._replace(text=printable(line.text)) for line in lines]


def node_lists(tally: Tally) -> dict[str, dict[str, str]]:
    """By heading and line, the whole of each list of nodes that the summary may cut."""
    lists: dict[str, Mapping[str, Collection[str]]] = {
        "status": {status: hosts for status, hosts in tally.by_status.items() if hosts},
        "findings": {f"{cause.weight} {cause.rule}": cause.hosts for cause in tally.causes},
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
