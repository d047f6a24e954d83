"""What a rule is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..attribute import Ownership
from ..jobs import Job
from ..kernel_arguments import cgroup_effect
from ..model import Boot, Config, Details, Guards, Layout, Logins, Managed, Node, Unit
from ..policy import Policy

CRITICAL, WARNING, INFO = SEVERITIES = ("critical", "warning", "info")
HARDEN = "Run roost.htcondor.harden."
Part = TypeVar("Part")


class NotSeenError(Exception):
    """A rule needs a part that could not be read. The node is unknown for that already."""


def _seen(part: Part | None) -> Part:
    if part is None:
        raise NotSeenError
    return part


@dataclass(frozen=True)
class Scene:
    """All that a rule may look at."""

    node: Node
    policy: Policy
    ownership: Ownership
    details: Details
    jobs: Sequence[Job]

    @property
    def layout(self) -> Layout:
        return _seen(self.node.census.layout)

    @property
    def config(self) -> Config:
        return _seen(self.node.config)

    @property
    def unit(self) -> Unit:
        return _seen(self.node.unit)

    @property
    def boot(self) -> Boot:
        return _seen(self.node.boot)

    @property
    def logins(self) -> Logins:
        return _seen(self.node.logins)

    @property
    def managed(self) -> Managed:
        return _seen(self.node.managed)

    @property
    def guards(self) -> Guards:
        return _seen(self.node.guards)

    @property
    def unified_at_next_boot(self) -> bool:
        chosen_now = cgroup_effect(self.boot.arguments).unified
        chosen_next = cgroup_effect(self.boot.next_arguments or self.boot.arguments).unified
        if chosen_next is None and chosen_now is not None:
            # EL8's systemd 239 is the last of the supported ones that defaults to cgroup v1.
            return not self.unit.manager.get("Version", "").startswith("239")
        return self.layout.unified if chosen_next is None else chosen_next


@dataclass(frozen=True)
class Hit:
    """One place where a rule fires. The severity and the remedy are the rule's unless given."""

    summary: str
    subject: str = ""
    """Tells this hit from the rule's others, and stays the same from run to run."""
    pids: Sequence[int] = ()
    cgroup: str | None = None
    severity: str | None = None
    remedy: str | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)


Check = Callable[[Scene], Iterable[Hit]]


@dataclass(frozen=True)
class Rule:
    id: str
    severity: str
    cause: str
    remedy: str
    check: Check

    def key(self, subject: str) -> str:
        return f"{self.id}:{subject}" if subject else self.id

    def findings(self, scene: Scene) -> list[dict[str, Any]]:
        try:
            hits = list(self.check(scene))
        except NotSeenError:
            return []
        return [self.finding(hit) for hit in hits]

    def finding(self, hit: Hit) -> dict[str, Any]:
        return {
            "rule": self.id,
            "key": self.key(hit.subject),
            "severity": hit.severity or self.severity,
            "summary": hit.summary,
            "remedy": hit.remedy or self.remedy,
            "pids": list(hit.pids),
            "pid_count": len(hit.pids),
            "cgroup": hit.cgroup,
            "evidence": dict(hit.evidence),
        }


def rule(rule_id: str, severity: str, *, cause: str, remedy: str) -> Callable[[Check], Rule]:
    return lambda check: Rule(rule_id, severity, cause, remedy, check)
