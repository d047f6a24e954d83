"""Adds to a host's part of the report what follows from the earlier runs."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...module_utils._engine.base.text import as_json
from .._base.times import epoch, iso
from .._history import findings, nodes, work
from .._history.nodes import NodeRecord
from .._model.parts import CarriedFinding, HostPart
from .._report.comparison import Known, can_resolve, compare, in_brief
from .._report.earlier import EarlierReport
from .._report.observation import Observation
from .._report.waivers import Waiver, waiver_for


class Past(NamedTuple):
    node: NodeRecord
    known: Known


def past_in_state(database: sqlite3.Connection, names: Iterable[str]) -> dict[str, Past]:
    past = {}
    for name in names:
        node = nodes.load(database, name)
        if node:
            past[name] = Past(node, findings.known(database, node))
    return past


def past_in_report(report: EarlierReport) -> dict[str, Past]:
    time = epoch(report.generated_at)
    return {name: Past(NodeRecord(name, seen_at=time), known) for name, known in report.hosts.items()}


def forget_past(host: HostPart) -> None:
    """A host of a merged report has that of its own folder."""
    host.pop("resolved", None)
    host.pop("standing", None)
    host.pop("earlier_failures", None)
    for finding in host["findings"]:
        finding.pop("new", None)


def add_new_and_resolved(observation: Observation, past: Past) -> None:
    host = observation.host
    sight = past.node.sight(observation)
    comparison = compare(past.known, sight)
    for finding in sight.findings:
        if finding["key"] in comparison.is_new:
            finding["new"] = comparison.is_new[finding["key"]]
    if can_resolve(past.known, sight):
        host["resolved"] = as_json([in_brief(standing.finding) for standing in comparison.resolved])


def add_what_stands(observation: Observation, past: Past, waivers: Sequence[Waiver]) -> None:
    host = observation.host
    listed = {finding["key"] for finding in host["findings"]}
    carried: list[CarriedFinding] = []
    for standing in compare(past.known, past.node.sight(observation)).carried:
        if standing.finding["key"] not in listed:
            entry: CarriedFinding = as_json(in_brief(standing.finding))
            entry["seen_at"] = iso(standing.seen_at)
            entry["waiver"] = waiver_for(waivers, past.node.name, standing.finding)
            carried.append(entry)
    if carried:
        host["standing"] = carried
    for failure in work.earlier_failures(past.node, observation):
        host.setdefault("earlier_failures", []).append(
            {"playbook": failure["playbook"], "failed_at": iso(failure["time"]), "why": failure["why"]}
        )
