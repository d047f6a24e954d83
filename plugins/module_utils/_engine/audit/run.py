"""The audit of one node, as its part of report.json."""

from __future__ import annotations

from collections.abc import Collection

from ..base import versions
from ..model.policy import Policy
from ..model.results import NodeResult, NodeSummary, status_of, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.describe import describe_job
from ..ownership.exemptions import describe_exemptions
from ..ownership.facts import Facts
from ..rules import pending
from ..rules.catalog import RULES
from ..system.clients import System
from .shorten import fit


def _summary(facts: Facts) -> NodeSummary:
    node = facts.node
    return {
        "condor_version": versions.show(node.config.version) if node.config else None,
        "roost_version": node.managed.command_version if node.managed else None,
        "systemd_version": node.unit.manager.get("Version") if node.unit else None,
        "cgroup_mode": node.census.layout.mode if node.census.layout else None,
        "unit": node.unit.name if node.unit else None,
        "service_state": node.unit.loaded.get("ActiveState") if node.unit else None,
        "job_bases": sorted({tree.base for tree in facts.ownership.trees})[:10],
        "process_count": len(node.census.processes),
    }


def judge(facts: Facts, ignored_rules: Collection[str] = ()) -> NodeResult:
    if facts.reason_to_skip:
        return {"status": "skipped", "reason": facts.reason_to_skip, "unknowns": [], "jobs": [], "findings": []}
    unknowns = unknown_parts(facts.unknowns)
    by_rule = [[] if rule.id in ignored_rules else rule.findings(facts) for rule in RULES]
    described = [describe_job(facts.node, facts.details, job) for job in facts.jobs]
    jobs, findings = fit(described, by_rule, facts.policy.whole_commands)
    return {
        "status": status_of(unknowns, findings),
        "unknowns": unknowns,
        "jobs": jobs,
        "findings": findings,
        "pending": [step.described() for step in pending.of_node(facts)],
        "node": _summary(facts),
        "exemptions": describe_exemptions(facts),
        "rules_evaluated": len(by_rule),
    }


def audit(system: System, policy: Policy, ignored_rules: Collection[str] = ()) -> NodeResult:
    observer = Observer(system, policy)
    return judge(survey(observer, observer.everything()), ignored_rules)
