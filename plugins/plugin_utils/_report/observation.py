"""What one run says of one node, and what it has looked for there."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._engine.model.results import Finding, Status, status_of
from ...module_utils._engine.rules import processes, unaudited
from .._base.times import epoch
from .._model.parts import Header, HostPart
from .._model.playbooks import Playbook, playbook_named
from .order import Arrival, Moment

_OF_ROLES = {rule.id for rule in unaudited.OF_ROLES}
_BY_ACCOUNT = (processes.orphan_process.id, processes.suspect_process.id)


def role_of(finding: Finding) -> str | None:
    """The one that has found it. None for a finding of the audit."""
    if finding["rule"] not in _OF_ROLES:
        return None
    subject = finding["key"].partition(":")[2]
    return subject.partition(":")[0]


def is_remainder(finding: Finding) -> bool:
    """It stands for those of its rule that are not listed."""
    return finding["key"] == f"{finding['rule']}:more"


class Scope(NamedTuple):
    """The findings that would have been listed, had they been there."""

    audit: bool = False
    """The audit saw the node whole."""
    blind_rules: Sequence[str] = ()
    """They could not look, or their lists were cut."""
    blind_accounts: Sequence[str] = ()
    """They had processes, and were not known to run jobs."""
    roles: Sequence[str] = ()

    def covers(self, finding: Finding) -> bool:
        role = role_of(finding)
        if role is not None:
            return role in self.roles
        if not self.audit or finding["rule"] in self.blind_rules:
            return False
        evidence = finding["evidence"]
        is_outside_job_cgroups = finding["rule"] in _BY_ACCOUNT and not evidence.get("slot")
        return not (is_outside_job_cgroups and evidence.get("user") in self.blind_accounts)

    def after(self, earlier: Scope) -> Scope:
        """All that has been looked for so far."""
        roles = sorted({*earlier.roles, *self.roles})
        if self.audit:
            return self._replace(roles=roles)
        return earlier._replace(roles=roles)


class Sight(NamedTuple):
    """The findings of one observation, with the scope in which there are no others."""

    time: int
    findings: Sequence[Finding]
    scope: Scope
    saw_node: bool


def _blind_rules(host: HostPart) -> list[str]:
    rules: list[str] = []
    for finding in host["findings"]:
        if finding["rule"] == processes.job_accounts_unknown.id:
            rules += processes.NEED_JOB_ACCOUNTS
        if is_remainder(finding):
            rules.append(finding["rule"])
    return rules


@dataclass(frozen=True)
class Observation:
    host: HostPart
    moment: Moment
    arrival: Arrival
    playbook: Playbook
    check_mode: bool
    inventory: list[str] | None

    @classmethod
    def of(cls, report: Header, host: HostPart, arrival: Arrival) -> Observation:
        """A host of a merged report is of the run that saw it."""
        playbook = playbook_named(report["playbook"])
        if "seen_at" not in host:
            moment = Moment(epoch(report["generated_at"]), host.get("looked"))
            return cls(host, moment, arrival, playbook, report["check_mode"], report.get("inventory"))
        moment = Moment(epoch(host["seen_at"]), host.get("looked"))
        arrival = arrival._replace(is_live=False)
        if "seen_by" not in host:
            return cls(host, moment, arrival, playbook, False, None)
        origin = host["seen_by"]
        return cls(host, moment, arrival, playbook_named(origin["playbook"]), origin["check_mode"], origin["inventory"])

    @property
    def time(self) -> int:
        return self.moment.time

    @property
    def only_predicts(self) -> bool:
        """Its audit is a fact even so."""
        return self.check_mode and self.playbook.changes_nodes

    @property
    def saw_node(self) -> bool:
        host = self.host
        if "node" in host or host["status"] in ("clean", "findings", "skipped"):
            return True
        return any(role_of(finding) is None for finding in host["findings"])

    @property
    def saw_node_whole(self) -> bool:
        return self.saw_node and not self.host["unknowns"] and "reason" not in self.host and self.status != "skipped"

    @property
    def status(self) -> Status:
        """That of its audit. What the playbook has failed to do is kept apart, since no later audit undoes it."""
        host = self.host
        if host["status"] != "failed":
            return host["status"]
        if "reason" in host:
            return "skipped"
        if self.saw_node:
            return status_of(host["unknowns"], host["findings"])
        if any(unknown["part"] == "connection" for unknown in host["unknowns"]):
            return "unreachable"
        return "unknown"

    @property
    def parts_done(self) -> list[str]:
        if self.only_predicts or "parts" not in self.host:
            return []
        return self.host["parts"]["done"]

    @property
    def parts_failed(self) -> list[str]:
        if self.only_predicts or "parts" not in self.host:
            return []
        return self.host["parts"]["failed"]

    def is_late(self, known: Moment | None) -> bool:
        return self.arrival.is_late(self.moment, known)

    def sight(self, with_audit: bool = True, without_roles: Collection[str] = ()) -> Sight:
        """The audit, or a role, is left out where a later run of it is known."""
        findings = []
        for finding in self.host["findings"]:
            role = role_of(finding)
            is_wanted = with_audit
            if role is not None:
                is_wanted = role not in without_roles and not self.only_predicts
            if is_wanted:
                findings.append(finding)
        scope = Scope()
        if with_audit and self.saw_node_whole:
            scope = Scope(True, _blind_rules(self.host), self.host.get("other_accounts", ()))
        scope = scope._replace(roles=[part for part in self.parts_done if part not in without_roles])
        return Sight(self.time, findings, scope, with_audit and self.saw_node)
