"""The audit of one node, as its part of report.json."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import pending, versions
from .deadline import Deadline
from .describe import describe_job
from .model import Unknown
from .observe.node import Observer
from .policy import Policy, describe_exemptions
from .rules.base import INFO, SEVERITIES, Scene
from .rules.catalog import RULES
from .survey import reason_to_skip, survey
from .text import counted, printable_tree

LARGEST_RESULT = 190_000


class _Brevity(NamedTuple):
    rows: int
    pids: int
    findings_per_rule: int


_LEVELS = (_Brevity(20, 100, 300), _Brevity(5, 20, 100), _Brevity(1, 10, 40), _Brevity(0, 5, 10))


def status_of(unknowns: Sequence[object], findings: Sequence[dict[str, Any]]) -> str:
    if unknowns:
        return "unknown"
    return "findings" if any(one["severity"] != INFO and not one.get("waiver") for one in findings) else "clean"


def unknowns_of(scene: Scene) -> list[Unknown]:
    return list(dict.fromkeys((*scene.ownership.unknowns, *scene.node.unknowns, *scene.details.unknowns)))


def cpu_seconds_by_user(findings: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    total: dict[str, float] = {}
    for evidence in (finding["evidence"] for finding in findings):
        own = {evidence["user"]: evidence["cpu_seconds"]} if "cpu_seconds" in evidence else {}
        for user, seconds in evidence.get("cpu_seconds_by_user", own).items():
            total[user] = round(total.get(user, 0) + seconds, 1)
    return total


def _remainder(rest: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One finding that stands for those of a rule that are not listed, with their true totals."""
    first = min(rest, key=lambda finding: SEVERITIES.index(finding["severity"]))
    pid_count = sum(finding["pid_count"] for finding in rest)
    return {
        **first,
        "key": f"{first['rule']}:more",
        "summary": f"and {len(rest):,} more like these"
        + (f", with {counted(pid_count, 'process')}" if pid_count else ""),
        "pids": [],
        "pid_count": pid_count,
        "cgroup": None,
        "evidence": {"stands_for": len(rest), "cpu_seconds_by_user": cpu_seconds_by_user(rest)},
    }


def _shortened(item: dict[str, Any], brevity: _Brevity) -> dict[str, Any]:
    short = dict(item)
    if "pids" in item:
        short["pids"] = item["pids"][: brevity.pids]
    if "processes" in item:
        short["processes"] = item["processes"][: brevity.rows]
    if "evidence" in item:
        short["evidence"] = _shortened(item["evidence"], brevity)
    return short


def _fit(jobs: Sequence[dict[str, Any]], by_rule: Sequence[list[dict[str, Any]]]) -> dict[str, Any]:
    """As much detail as fits the size of a result."""
    for brevity in _LEVELS:
        findings = []
        for found in by_rule:
            findings += [_shortened(finding, brevity) for finding in found[: brevity.findings_per_rule]]
            if len(found) > brevity.findings_per_rule:
                findings.append(_remainder(found[brevity.findings_per_rule :]))
        findings.sort(key=lambda finding: SEVERITIES.index(finding["severity"]))
        part = {"jobs": [_shortened(job, brevity) for job in jobs], "findings": findings}
        if brevity is _LEVELS[-1] or len(json.dumps(part)) * 1.1 < LARGEST_RESULT:
            break
    return part


def facts_of(scene: Scene) -> dict[str, Any]:
    node = scene.node
    return {
        "condor_version": versions.show(node.config.version) if node.config else None,
        "systemd_version": node.unit.manager.get("Version") if node.unit else None,
        "cgroup_mode": node.census.layout.mode if node.census.layout else None,
        "unit": node.unit.name if node.unit else None,
        "service_state": node.unit.loaded.get("ActiveState") if node.unit else None,
        "job_bases": sorted({tree.base for tree in scene.ownership.trees})[:10],
        "process_count": len(node.census.processes),
    }


def skipped(reason: str) -> dict[str, Any]:
    return {"status": "skipped", "reason": reason, "unknowns": [], "jobs": [], "findings": []}


def judge(scene: Scene) -> dict[str, Any]:
    reason = reason_to_skip(scene)
    if reason:
        return skipped(reason)
    unknowns = [unknown._asdict() for unknown in unknowns_of(scene)]
    by_rule = [rule.findings(scene) for rule in RULES]
    part = _fit([describe_job(scene.node, scene.details, job) for job in scene.jobs], by_rule)
    result = {
        "status": status_of(unknowns, part["findings"]),
        "unknowns": unknowns,
        **part,
        "pending": [step._asdict() for step in pending.of_node(scene)],
        "node": facts_of(scene),
        "exemptions": describe_exemptions(scene.policy, scene.node.absent_exemptions),
        "rules_evaluated": len(by_rule),
    }
    escaped: dict[str, Any] = printable_tree(result)
    return escaped


def look(policy: Policy, deadline: Deadline) -> Scene:
    observer = Observer(deadline, policy)
    return survey(observer, observer.everything())


def audit(policy: Policy, deadline: Deadline) -> dict[str, Any]:
    return judge(look(policy, deadline))
