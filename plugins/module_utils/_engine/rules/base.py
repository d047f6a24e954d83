"""What a rule is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..base.errors import NotSeenError
from ..model.results import Evidence, Finding
from ..ownership.facts import Facts

HARDEN = "Run roost.htcondor.harden."
HARDEN_WITH_LIMITS = (
    "Set roost_accept_limits: true and run roost.htcondor.harden. Without that variable, it declines where jobs would "
    "get limits that they do not have now, and says how many are over their request."
)
REPAIR = "Run roost.htcondor.repair, which leaves alone what is younger than roost_min_age."
SHUT_OUT = (
    "Its cgroup is blocked, so the finding ends with the job. roost.htcondor.repair sees that the slot's next job "
    "gets a cgroup."
)
BY_HAND = "No playbook does that: it is for the node's administrator."


def harden_with(role: str) -> str:
    """An optional role that is not asked for is left as it is."""
    return f"Run roost.htcondor.harden with roost_{role}_enabled: true, and with the role's other variables as before."


def with_who_can(remedy: str) -> str:
    """A remedy names a playbook, or else the person who has to act."""
    return (
        remedy
        if "roost.htcondor." in remedy or "Ask " in remedy or "administrator" in remedy
        else f"{remedy} {BY_HAND}"
    )


class Hit(NamedTuple):
    """One place where a rule fires. The severity and the remedy are the rule's unless given."""

    summary: str
    subject: str = ""
    """Tells this hit from the rule's others, and stays the same from run to run."""
    pids: Sequence[int] = ()
    cgroup: str | None = None
    severity: str | None = None
    remedy: str | None = None
    evidence: Evidence | None = None


Check = Callable[[Facts], Iterable[Hit]]


class Rule(NamedTuple):
    id: str
    severity: str
    cause: str
    remedy: str
    check: Check = lambda _: ()

    def key(self, subject: str) -> str:
        return f"{self.id}:{subject}" if subject else self.id

    def findings(self, facts: Facts) -> list[Finding]:
        with suppress(NotSeenError):
            return [
                self.finding(hit._replace(remedy=with_who_can(hit.remedy or self.remedy))) for hit in self.check(facts)
            ]
        return []

    def finding(self, hit: Hit) -> Finding:
        return {
            "rule": self.id,
            "key": self.key(hit.subject),
            "severity": hit.severity or self.severity,
            "summary": hit.summary,
            "remedy": hit.remedy or self.remedy,
            "pids": list(hit.pids),
            "pid_count": len(hit.pids),
            "cgroup": hit.cgroup,
            "evidence": hit.evidence or {},
        }


def rule(rule_id: str, severity: str, *, cause: str, remedy: str) -> Callable[[Check], Rule]:
    return lambda check: Rule(rule_id, severity, cause, remedy, check)
