"""Adds up the hosts of a run, for its summary and its exit status."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ...module_utils._engine.model.remedies import Fix
from ...module_utils._engine.model.results import (
    INFO,
    SEVERITIES,
    Finding,
    JobExit,
    Severity,
    Status,
    Step,
    cpu_seconds_by_user,
)
from .._model.parts import HostPart
from .._pool.schedds import PoolHistory
from .._rollout.progress import Progress
from .comparison import count_of, was_compared
from .killers import Killers
from .story import moment, unanswered
from .topics import topics_of

STATUSES: tuple[Status, ...] = ("clean", "findings", "unknown", "unreachable", "failed", "not_run", "skipped")
FAIL_ON = ("never", "critical", "warning")
_MOST_EXITS = 10
_NOT_SEEN: tuple[Status, ...] = ("unknown", "unreachable", "not_run")


@dataclass
class Advice:
    """One remedy, and the hosts that need it."""

    text: str
    fix: Fix
    hosts: set[str] = field(default_factory=set)
    example: str = ""
    example_host: str = ""


@dataclass
class Cause:
    rule: str
    severity: Severity
    waived: bool
    hosts: set[str] = field(default_factory=set)
    advice: dict[str, Advice] = field(default_factory=dict)
    """By its text. A finding that follows from another one adds none."""
    effects: set[str] = field(default_factory=set)
    """The rules of the findings that follow from this one."""
    is_new: bool = False

    @property
    def needs_attention(self) -> bool:
        return self.severity != INFO and not self.waived

    @property
    def weight(self) -> str:
        return "waived" if self.waived else self.severity


@dataclass
class PendingHosts:
    reason: str
    """Of the first."""
    hosts: set[str] = field(default_factory=set)


@dataclass
class ByRule:
    findings: Counter[str] = field(default_factory=Counter)
    hosts: dict[str, set[str]] = field(default_factory=dict)

    def add(self, host: str, rule: str, count: int) -> None:
        self.findings[rule] += count
        self.hosts.setdefault(rule, set()).add(host)

    @property
    def total(self) -> int:
        return sum(self.findings.values())


class Tally:
    def __init__(self, schedds: PoolHistory | None = None, progress: Progress | None = None) -> None:
        self.schedds = schedds
        self.progress = progress
        self.by_status: dict[Status, list[str]] = {status: [] for status in STATUSES}
        self.topics: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        """By heading and by line, the hosts of which it is said."""
        self.pending: dict[Step, PendingHosts] = {}
        """The hosts that need each step."""
        self.exits: list[tuple[str, JobExit]] = []
        """The last few, with their hosts."""
        self.exit_count = 0
        self.killers = Killers()
        self.jobs = 0
        self.listed_exits = 0
        self.new = ByRule()
        self.resolved = ByRule()
        self.compared = 0
        """The number of hosts."""
        self.last_seen: set[int] = set()
        """When the hosts were seen before."""
        self.standing: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By weight and rule, the hosts on which an earlier run has found what this one could not look for."""
        self.lost_nodes = 0
        """Those that have left the collector, and that the run was meant for."""
        self.lost_cpu_seconds: dict[str, float] = defaultdict(float)
        self._causes: dict[tuple[str, Severity, bool], Cause] = {}

    def add(self, name: str, host: HostPart) -> None:
        self.by_status[host["status"]].append(name)
        self.jobs += len(host.get("jobs", ()))
        self.exit_count += host.get("exit_count", 0)
        if host.get("exits"):
            self._add_exits(name, host["exits"])
        self.killers.add(name, host.get("killers", ()))
        self._add_past(name, host)
        in_view = {one["rule"]: one for one in host["findings"] if one["severity"] != INFO and "waiver" not in one}
        for finding in host["findings"]:
            self._add_finding(name, finding)
            self._add_advice(name, finding, in_view.get(finding["evidence"].get("follows_from", "")))
        for pending in host.get("pending", ()):
            if not pending.get("predicted"):
                self.pending.setdefault(pending["step"], PendingHosts(pending["reason"])).hosts.add(name)
        for heading, line in topics_of(host):
            self.topics[heading][line].append(name)

    def _add_past(self, name: str, host: HostPart) -> None:
        if was_compared(host):
            self.compared += 1
        for resolved in host.get("resolved", ()):
            self.resolved.add(name, resolved["rule"], resolved.get("stands_for", 1))
        for carried in host.get("standing", ()):
            weight = "waived" if carried["waiver"] else carried["severity"]
            self.standing[weight, carried["rule"]].add(name)

    def _add_exits(self, name: str, exits: list[JobExit]) -> None:
        self.listed_exits += len(exits)
        for job_exit in exits:
            self.exits.append((name, job_exit))
        self.exits.sort(key=lambda pair: moment(pair[1]["time"]))
        self.exits = self.exits[-_MOST_EXITS:]

    def _cause_of(self, finding: Finding) -> Cause:
        kind = (finding["rule"], finding["severity"], "waiver" in finding)
        if kind not in self._causes:
            self._causes[kind] = Cause(*kind)
        return self._causes[kind]

    def _add_advice(self, name: str, finding: Finding, its_cause: Finding | None) -> None:
        if its_cause and "waiver" not in finding:
            if its_cause["rule"] != finding["rule"]:
                self._cause_of(its_cause).effects.add(finding["rule"])
            return
        advice = self._cause_of(finding).advice
        if finding["remedy"] not in advice:
            fix = finding.get("fix", {"by": "administrator"})
            advice[finding["remedy"]] = Advice(finding["remedy"], fix, set(), finding["summary"], name)
        advice[finding["remedy"]].hosts.add(name)

    def _add_finding(self, name: str, finding: Finding) -> None:
        cause = self._cause_of(finding)
        cause.hosts.add(name)
        if finding.get("new"):
            cause.is_new = True
            self.new.add(name, finding["rule"], count_of(finding))
        if finding["rule"] == "orphan-process":
            for user, seconds in cpu_seconds_by_user([finding]).items():
                self.lost_cpu_seconds[user] += seconds

    @property
    def causes(self) -> list[Cause]:
        """The weightiest first."""
        return sorted(
            self._causes.values(),
            key=lambda one: (one.waived, SEVERITIES.index(one.severity), -len(one.hosts), one.rule),
        )

    def reason_to_fail(self, fail_on: str) -> str | None:
        if self.by_status["failed"]:
            return f"the run failed on {len(self.by_status['failed'])} of the nodes"
        if fail_on == "never":
            return None
        if self.schedds and unanswered(self.schedds):
            return f"roost_fail_on is {fail_on}, and not every schedd has answered"
        gated = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        hosts: set[str] = set()
        for cause in self.causes:
            if cause.severity in gated and not cause.waived:
                hosts |= cause.hosts
        unseen = self.lost_nodes + sum(len(self.by_status[status]) for status in _NOT_SEEN)
        if hosts or unseen:
            found = f"{len(hosts)} of the nodes have such findings"
            return f"roost_fail_on is {fail_on}: {found}, and {unseen} could not be seen"
        return None

    def as_data(self) -> dict[str, object]:
        """Only counts and rule ids, so that it can pass through the templar on its way to set_stats."""
        rules: dict[str, set[str]] = defaultdict(set)
        for cause in self.causes:
            if cause.needs_attention:
                rules[cause.rule].update(cause.hosts)
        return {
            "nodes": {status: len(hosts) for status, hosts in self.by_status.items()},
            "nodes_by_rule": {rule: len(hosts) for rule, hosts in rules.items()},
            "jobs": self.jobs,
            "new": self.new.total,
            "resolved": self.resolved.total,
            "orphan_cpu_hours": round(sum(self.lost_cpu_seconds.values()) / 3600, 2),
        }
