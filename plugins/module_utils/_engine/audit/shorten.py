"""Cuts an audit down to the size that a result may have."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from ..base.text import as_json, counted
from ..model.results import SEVERITIES, Evidence, Finding, JobEntry, cpu_seconds_by_user

LARGEST_RESULT = 190_000


class _Limits(NamedTuple):
    rows: int
    pids: int
    findings_per_rule: int


_LEVELS = (
    _Limits(rows=20, pids=100, findings_per_rule=300),
    _Limits(rows=5, pids=20, findings_per_rule=100),
    _Limits(rows=1, pids=10, findings_per_rule=40),
    _Limits(rows=0, pids=5, findings_per_rule=10),
)


def _gravest_first(finding: Finding) -> int:
    return SEVERITIES.index(finding["severity"])


def _remainder(rest: Sequence[Finding]) -> Finding:
    """One finding that stands for those of a rule that are not listed, with their true totals."""
    first = min(rest, key=_gravest_first)
    pid_count = sum(finding["pid_count"] for finding in rest)
    summary = f"and {len(rest):,} more like these"
    if pid_count:
        summary += f", with {counted(pid_count, 'process')}"
    evidence: Evidence = {"stands_for": len(rest), "cpu_seconds_by_user": cpu_seconds_by_user(rest)}
    if "age_seconds" in first["evidence"]:
        evidence["age_seconds"] = max(finding["evidence"].get("age_seconds", 0) for finding in rest)
    return {
        **first,
        "key": f"{first['rule']}:more",
        "summary": summary,
        "pids": [],
        "pid_count": pid_count,
        "cgroup": None,
        "evidence": evidence,
    }


def _shortened(finding: Finding, limits: _Limits) -> Finding:
    evidence = finding["evidence"]
    if "processes" in evidence:
        evidence = {**evidence, "processes": evidence["processes"][: limits.rows]}
    return {**finding, "pids": finding["pids"][: limits.pids], "evidence": evidence}


def _findings_within(limits: _Limits, by_rule: Sequence[list[Finding]]) -> list[Finding]:
    findings = []
    for found in by_rule:
        for finding in found[: limits.findings_per_rule]:
            findings.append(_shortened(finding, limits))
        if len(found) > limits.findings_per_rule:
            findings.append(_remainder(found[limits.findings_per_rule :]))
    return sorted(findings, key=_gravest_first)


def _fits(parts: object, room: int) -> bool:
    return len(json.dumps(parts)) * 1.1 < room


def fit(
    jobs: Sequence[JobEntry], by_rule: Sequence[list[Finding]], whole_commands: bool, room: int = LARGEST_RESULT
) -> tuple[list[JobEntry], list[Finding]]:
    """With as much detail as fits."""
    for limits in _LEVELS:
        findings = _findings_within(limits, by_rule)
        shown: list[JobEntry] = [{**job, "processes": job["processes"][: limits.rows]} for job in jobs]
        if limits is _LEVELS[-1] or _fits([shown, findings], room):
            break
        # Hiding secrets shortens long commands, but takes time, so it is tried second.
        if _fits(as_json([shown, findings], whole_commands), room):
            break
    return shown, findings
