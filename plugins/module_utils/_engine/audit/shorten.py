"""Cuts an audit down to the size that a result may have."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from ..base.text import as_json, counted
from ..model.results import SEVERITIES, Finding, JobEntry, cpu_seconds_by_user

LARGEST_RESULT = 190_000


class _Brevity(NamedTuple):
    rows: int
    pids: int
    findings_per_rule: int


_LEVELS = (_Brevity(20, 100, 300), _Brevity(5, 20, 100), _Brevity(1, 10, 40), _Brevity(0, 5, 10))


def _remainder(rest: Sequence[Finding]) -> Finding:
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


def _shortened(finding: Finding, brevity: _Brevity) -> Finding:
    evidence = finding["evidence"]
    if "processes" in evidence:
        evidence = {**evidence, "processes": evidence["processes"][: brevity.rows]}
    return {**finding, "pids": finding["pids"][: brevity.pids], "evidence": evidence}


def _fits(parts: object) -> bool:
    return len(json.dumps(parts)) * 1.1 < LARGEST_RESULT


def fit(
    jobs: Sequence[JobEntry], by_rule: Sequence[list[Finding]], whole_commands: bool
) -> tuple[list[JobEntry], list[Finding]]:
    """With as much detail as fits."""
    for brevity in _LEVELS:
        findings = []
        for found in by_rule:
            findings += [_shortened(finding, brevity) for finding in found[: brevity.findings_per_rule]]
            if len(found) > brevity.findings_per_rule:
                findings.append(_remainder(found[brevity.findings_per_rule :]))
        findings.sort(key=lambda finding: SEVERITIES.index(finding["severity"]))
        shown: list[JobEntry] = [{**job, "processes": job["processes"][: brevity.rows]} for job in jobs]
        if brevity is _LEVELS[-1] or _fits([shown, findings]) or _fits(as_json([shown, findings], whole_commands)):
            break
    return shown, findings
