"""The audit of one node, as its part of report.json."""

from __future__ import annotations

import json
from collections.abc import Collection

from ..base import versions
from ..model.own_repairs import OwnRepairs
from ..model.policy import Policy
from ..model.results import Looked, NodeResult, NodeSummary, status_of, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.accounts import account_of, daemon_uids
from ..ownership.describe import describe_job
from ..ownership.exemptions import describe_exemptions
from ..ownership.facts import Facts
from ..rules import pending
from ..rules.catalog import RULES
from ..rules.effects import with_causes
from ..system.clients import System
from .shorten import LARGEST_RESULT, fit

_OWN_REPAIRS_SECONDS = 35 * 86400
"""Each audit repeats them, so they are not listed for ever."""


def _summary(facts: Facts) -> NodeSummary:
    node = facts.node
    bases = {tree.base for tree in facts.ownership.trees}
    summary: NodeSummary = {
        "condor_version": None,
        "roost_version": None,
        "systemd_version": None,
        "cgroup_mode": None,
        "unit": None,
        "service_state": None,
        "job_bases": sorted(bases)[:10],
        "process_count": len(node.census.processes),
    }
    if node.config:
        summary["condor_version"] = versions.show(node.config.version)
    if node.managed:
        summary["roost_version"] = node.managed.command_version
    if node.census.layout:
        summary["cgroup_mode"] = node.census.layout.mode
    if node.unit:
        summary["systemd_version"] = node.unit.manager.get("Version")
        summary["unit"] = node.unit.name
        summary["service_state"] = node.unit.loaded.get("ActiveState")
    return summary


def looked(facts: Facts) -> Looked:
    census = facts.node.census
    return {"time": round(census.now, 2), "boot": census.boot_id, "uptime": round(census.uptime, 2)}


def _other_accounts(facts: Facts) -> list[str]:
    running = {process.uid for process in facts.node.census.processes.values()}
    others = running - facts.ownership.job_uids - daemon_uids(facts.node)
    return sorted(account_of(facts.node, uid).name for uid in others)


def _own_repairs(facts: Facts) -> OwnRepairs | None:
    managed = facts.node.managed
    if managed is None or managed.own_repairs is None or not managed.own_repairs["total"]:
        return None
    since = facts.node.census.now - _OWN_REPAIRS_SECONDS
    recent = [repair for repair in managed.own_repairs["latest"] if repair["time"] > since]
    return {"total": managed.own_repairs["total"], "latest": recent}


def judge(facts: Facts, ignored_rules: Collection[str] = ()) -> NodeResult:
    if facts.reason_to_skip:
        return {"status": "skipped", "reason": facts.reason_to_skip, "unknowns": [], "jobs": [], "findings": []}
    unknowns = unknown_parts(facts.unknowns)
    found = {rule.id: rule.findings(facts) for rule in RULES if rule.id not in ignored_rules}
    by_rule = with_causes(found, all_was_seen=not unknowns and not ignored_rules)
    described = [describe_job(facts.node, facts.details, job) for job in facts.jobs]
    own_repairs = _own_repairs(facts)
    room = LARGEST_RESULT - len(json.dumps(own_repairs))
    jobs, findings = fit(described, by_rule, facts.policy.whole_commands, room)
    result: NodeResult = {
        "status": status_of(unknowns, findings),
        "unknowns": unknowns,
        "jobs": jobs,
        "findings": findings,
        "pending": [step.described() for step in pending.of_node(facts)],
        "node": _summary(facts),
        "exemptions": describe_exemptions(facts),
        "rules_evaluated": len(RULES),
        "looked": looked(facts),
        "other_accounts": _other_accounts(facts),
    }
    if facts.node.managed and facts.node.managed.holds:
        result["holds"] = [hold.described() for hold in facts.node.managed.holds]
    if own_repairs:
        result["own_repairs"] = own_repairs
    return result


def audit(system: System, policy: Policy, ignored_rules: Collection[str] = ()) -> NodeResult:
    observer = Observer(system, policy)
    return judge(survey(observer, observer.everything()), ignored_rules)
