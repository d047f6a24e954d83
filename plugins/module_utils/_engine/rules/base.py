"""What a rule is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..base.errors import NotSeenError
from ..model.remedies import Remedy, by_playbook
from ..model.results import Evidence, Finding, Severity
from ..ownership.facts import Facts

HARDEN = by_playbook("harden", "Run {playbook}.")
HARDEN_WITH_LIMITS = by_playbook(
    "harden",
    "Set {setting} and run {playbook}. Without that variable, it declines where jobs would get limits that they "
    "do not have now, and says how many are over their request.",
    roost_accept_limits=True,
)
REPAIR = by_playbook("repair", "Run {playbook}, which leaves alone what is younger than roost_min_age.")
SHUT_OUT = by_playbook(
    "repair",
    "Its cgroup is blocked, so the finding ends with the job. {playbook} sees that the slot's next job gets a cgroup.",
)


def harden_with(role: str) -> Remedy:
    """For an optional role. harden does not touch one that is not enabled."""
    template = "Run {playbook} with {setting}, and with the role's other variables as before."
    return by_playbook("harden", template, **{f"roost_{role}_enabled": True})


class Hit(NamedTuple):
    """One place where a rule fires. The severity and the remedy are the rule's unless given."""

    summary: str
    subject: str = ""
    """Tells this hit from the rule's others, and stays the same from run to run."""
    pids: Sequence[int] = ()
    cgroup: str | None = None
    severity: Severity | None = None
    remedy: Remedy | None = None
    evidence: Evidence | None = None


Check = Callable[[Facts], Iterable[Hit]]


class Rule(NamedTuple):
    id: str
    severity: Severity
    cause: str
    remedy: Remedy
    check: Check = lambda _: ()

    def key(self, subject: str) -> str:
        return f"{self.id}:{subject}" if subject else self.id

    def findings(self, facts: Facts) -> list[Finding]:
        try:
            hits = list(self.check(facts))
        except NotSeenError:
            return []
        findings = []
        for hit in hits:
            remedy = hit.remedy or self.remedy
            findings.append(self.finding(hit._replace(remedy=remedy.naming_who_acts())))
        return findings

    def finding(self, hit: Hit) -> Finding:
        remedy = hit.remedy or self.remedy
        return {
            "rule": self.id,
            "key": self.key(hit.subject),
            "severity": hit.severity or self.severity,
            "summary": hit.summary,
            "remedy": remedy.text,
            "fix": remedy.as_fix(),
            "pids": list(hit.pids),
            "pid_count": len(hit.pids),
            "cgroup": hit.cgroup,
            "evidence": hit.evidence or {},
        }


def rule(rule_id: str, severity: Severity, *, cause: str, remedy: Remedy) -> Callable[[Check], Rule]:
    def make_rule(check: Check) -> Rule:
        return Rule(rule_id, severity, cause, remedy, check)

    return make_rule
