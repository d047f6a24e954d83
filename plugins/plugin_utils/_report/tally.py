"""What is kept of each host once its part has been written: enough for the summary."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ...module_utils._engine.explain.words import reach_lines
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
from ...module_utils._engine.rules.unaudited import REFUSALS
from .._model.parts import HostPart, RolloutEntry
from .._pool.schedds import JobRun, PoolHistory
from .._rollout.progress import Progress
from .story import moment, unanswered

STATUSES: tuple[Status, ...] = ("clean", "findings", "unknown", "unreachable", "failed", "not_run", "skipped")
FAIL_ON = ("never", "critical", "warning")
_MOST_EXITS = 10
_NOT_SEEN: tuple[Status, ...] = ("unknown", "unreachable", "not_run")


@dataclass
class Cause:
    rule: str
    severity: Severity
    waived: bool
    example: str
    hosts: dict[str, None] = field(default_factory=dict)
    remedies: Counter[str] = field(default_factory=Counter)


class Tally:
    def __init__(self, schedds: PoolHistory | None = None, progress: Progress | None = None) -> None:
        self.schedds, self.progress = schedds, progress
        self.joined: list[JobRun] = []
        """Those of the schedds' runs that a node has told too."""
        self.by_status: dict[Status, list[str]] = {status: [] for status in STATUSES}
        self.topics: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        """By heading and by line, the hosts of which it is said."""
        self.pending: dict[Step, set[str]] = defaultdict(set)
        """The hosts that need each step."""
        self.explains = False
        """A host has read its logs."""
        self.exits: list[tuple[str, JobExit]] = []
        """The last few, with their hosts."""
        self.exit_count = 0
        self.jobs = self.new = self.resolved = 0
        self.lost_cpu_seconds: dict[str, float] = defaultdict(float)
        self._causes: dict[tuple[str, Severity, bool], Cause] = {}

    def add(self, name: str, host: HostPart) -> None:
        self.by_status[host["status"]].append(name)
        self.jobs += len(host["jobs"])
        self.exit_count += host.get("exit_count", 0)
        exits = self.exits + [(name, one) for one in host.get("exits", ())]
        self.exits = sorted(exits, key=lambda pair: moment(pair[1]["time"]))[-_MOST_EXITS:]
        self.resolved += len(host.get("resolved", ()))
        for finding in host["findings"]:
            self._add_finding(name, finding)
        for pending in host.get("pending", ()):
            self.pending[pending["step"]].add(name)
        if host.get("sources"):
            self.explains = True
        for heading, lines in _topics(host).items():
            for line in dict.fromkeys(lines):
                self.topics[heading][line].append(name)

    def _add_finding(self, name: str, finding: Finding) -> None:
        kind = (finding["rule"], finding["severity"], "waiver" in finding)
        cause = self._causes.setdefault(kind, Cause(*kind, example=f"{name}: {finding['summary']}"))
        cause.hosts[name] = None
        cause.remedies[finding["remedy"]] += 1
        self.new += bool(finding.get("new"))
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
        hosts = {host for cause in self.causes if cause.severity in gated and not cause.waived for host in cause.hosts}
        unseen = sum(len(self.by_status[status]) for status in _NOT_SEEN)
        if hosts or unseen:
            found = f"{len(hosts)} of the nodes have such findings"
            return f"roost_fail_on is {fail_on}: {found}, and {unseen} could not be seen"
        return None

    def as_data(self) -> dict[str, object]:
        """Only counts and rule ids, so that it can pass through the templar on its way to set_stats."""
        rules: dict[str, set[str]] = defaultdict(set)
        for cause in self.causes:
            if not cause.waived and cause.severity != INFO:
                rules[cause.rule].update(cause.hosts)
        return {
            "nodes": {status: len(hosts) for status, hosts in self.by_status.items()},
            "nodes_by_rule": {rule: len(hosts) for rule, hosts in rules.items()},
            "jobs": self.jobs,
            "new": self.new,
            "resolved": self.resolved,
            "orphan_cpu_hours": round(sum(self.lost_cpu_seconds.values()) / 3600, 2),
        }


def _topics(host: HostPart) -> dict[str, list[str]]:
    changes, repairs = host.get("changes", ()), host.get("repairs", ())
    rollout = host.get("rollout") or RolloutEntry(steps=[], waiting=None)
    return {
        "Failed": host.get("failures", []),
        "Could not see": [f"{unknown['part']}: {unknown['reason']}" for unknown in host["unknowns"]],
        "Changed": [one["change"] for one in changes if one["made"]],
        "Would change": [
            one["change"] + (" (unproven)" if one["unproven"] else "") for one in changes if not one["made"]
        ],
        "Kept from an earlier run": host.get("kept", []),
        "Repaired": [f"{one['action']} {one['summary']}" for one in repairs if one["outcome"] == "done"],
        "Would repair": [f"{one['action']} {one['summary']}" for one in repairs if one["outcome"] == "planned"],
        "Left alone": [f"{one['summary']}: {one['reason']}" for one in host.get("spared", ())],
        "Would not go": [f"{one['summary']}: {one['reason']}" for one in host.get("survivors", ())],
        "Refused": [f"{one['summary']}. {one['remedy']}" for one in host["findings"] if one["rule"] in REFUSALS],
        "Rollout": [*rollout["steps"], *filter(None, [rollout["waiting"]])],
        "Pending": [f"{one['step']}: {one['reason']}" for one in host.get("pending", ())],
        "Notes": host.get("notes", []),
        "Patterns": [one["summary"] for one in host.get("patterns", ())],
        "Logs": list(reach_lines(host.get("sources", ()))),
    }
