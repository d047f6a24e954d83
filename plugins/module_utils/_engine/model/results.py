"""What the engine reports. docs/report.schema.json describes the same to users."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from .changes import ChangeKind
from .exit_causes import Cause
from .holds import HoldEntry
from .node import Directive, Setting, Unknown
from .own_repairs import OwnRepairs
from .remedies import Fix

Severity = Literal["critical", "warning", "info"]
CRITICAL: Severity = "critical"
WARNING: Severity = "warning"
INFO: Severity = "info"
SEVERITIES: tuple[Severity, ...] = (CRITICAL, WARNING, INFO)

Status = Literal["clean", "findings", "unknown", "skipped", "unreachable", "failed", "not_run", "unchecked"]
"""A node gives the first four, and the controller the next three. Its ClassAd is unchecked while it has no result."""
Step = Literal["nothing", "reconfig", "reload", "restart", "reboot"]
RepairAction = Literal["end", "remove", "enable", "return"]
RepairOutcome = Literal["planned", "done", "not needed", "survived", "failed"]


class UnknownPart(TypedDict):
    part: str
    reason: str


class _InCheckMode(TypedDict, total=False):
    predicted: bool


class PendingStep(_InCheckMode):
    role: str
    step: Step
    reason: str


class _OfTheService(TypedDict, total=False):
    jobs_outside: list[str]


class Exemption(_OfTheService):
    option: str
    entry: str
    matches: bool
    meant: str | None
    stored: bool


class ProcessRow(TypedDict):
    pid: int
    ppid: int
    depth: int
    state: str
    command: str


class JobEntry(TypedDict):
    id: str | None
    global_id: str | None
    slot: str | None
    user: str | None
    starter_pid: int
    root_pid: int | None
    cgroup: str | None
    suspended: bool
    memory_bytes: int | None
    memory_limit_bytes: int | None
    pid_count: int
    processes: list[ProcessRow]


class _AfterRepair(TypedDict, total=False):
    free: bool | None
    """None if that is not known."""


class HeldGpu(_AfterRepair):
    device: str
    uuid: str | None
    given_to: list[str]


class AboutProcesses(TypedDict, total=False):
    gpus: list[HeldGpu]
    user: str | None
    job: str | None
    slot: str | None
    container: str
    command: str
    age_seconds: int
    cpu_seconds: float
    proof: str
    processes: list[ProcessRow]


class Evidence(AboutProcesses, total=False):
    """Each rule gives some of these."""

    exempt: str | None
    job_cgroup: str | None
    waiting_in: list[str]
    populated: bool
    sub_cgroups: int
    missing: list[str]
    available: list[str]
    count: int
    limit: str
    name: str
    value: str
    source: str
    running: str | None
    stored: str | None
    tickets: list[str]
    blocked: bool
    by_account: dict[str, int]
    stands_for: int
    mount: str
    jobs: list[str | None]
    removal: str
    follows_from: str
    """The rule of the node's finding that causes this one."""
    cpu_seconds_by_user: dict[str, float]


class _FromController(TypedDict, total=False):
    new: bool
    waiver: dict[str, str | None]


class Finding(_FromController):
    rule: str
    key: str
    severity: Severity
    summary: str
    remedy: str
    fix: Fix
    """The findings that earlier releases stored do not have it."""
    pids: list[int]
    pid_count: int
    cgroup: str | None
    evidence: Evidence


class _AboutRepair(AboutProcesses, total=False):
    pids: list[int]
    pid_count: int
    limits: str
    outcome: RepairOutcome
    seen_at: str
    """In a merged report, on one from another run than its host."""
    reason: str


class Repair(_AboutRepair):
    action: RepairAction
    key: str
    summary: str
    cgroup: str | None


class Repairs(TypedDict):
    changed: bool
    repairs: list[Repair]
    spared: list[Repair]
    survivors: list[Repair]
    refusal: str | None
    unknowns: list[UnknownPart]


class RepairResult(Repairs):
    status: Status
    repair_keys: list[str]
    spared_count: int
    exemptions: list[Exemption]
    diff: dict[str, str]


class _OfSomeRoles(TypedDict, total=False):
    skip_reason: str
    reverted: list[str]


class RoleResult(_OfSomeRoles):
    role: str
    changed: bool
    changes: list[str]
    change_kinds: list[ChangeKind]
    """The kind of each change, in the same order."""
    predicted: bool
    unproven: bool
    pending: Step
    pending_steps: list[PendingStep]
    findings: list[Finding]
    notes: list[str]
    kept: list[str]
    warnings: list[str]
    rendered: dict[str, str | None]
    diff: list[dict[str, str]]


class _FromSchedd(TypedDict, total=False):
    schedd: Mapping[str, str]


class JobExit(_FromSchedd):
    job: str | None
    pid: int | None
    signal: int | None
    exit_code: int | None
    cause: Cause
    summary: str
    advice: str
    evidence: list[str]
    sender: Mapping[str, object] | None
    time: str
    started: str | None
    slot: str | None
    user: str | None
    submitter: str | None
    starter_pid: int | None


class ExitPattern(TypedDict):
    pattern: str
    summary: str
    jobs: list[str | None]


class Killer(TypedDict):
    killer: str
    """The sender, in words that are the same on every node."""
    count: int
    remedy: str
    fix: Fix


class LogReach(TypedDict):
    source: str
    since: str | None


class NodeSummary(TypedDict):
    condor_version: str | None
    roost_version: str | None
    systemd_version: str | None
    cgroup_mode: str | None
    unit: str | None
    service_state: str | None
    job_bases: list[str]
    process_count: int


class Looked(TypedDict):
    """When, by the node's own clocks. The controller's may be wrong."""

    time: float
    boot: str
    uptime: float


class Asked(TypedDict):
    job: str | None
    copied_logs: bool


class NodeResult(TypedDict, total=False):
    """What the audit or explain says about a node. Both always give the first three."""

    status: Status
    unknowns: list[UnknownPart]
    findings: list[Finding]
    reason: str
    jobs: list[JobEntry]
    holds: list[HoldEntry]
    pending: list[PendingStep]
    node: NodeSummary
    exemptions: list[Exemption]
    rules_evaluated: int
    looked: Looked
    other_accounts: list[str]
    """They have processes and are not known to run jobs, so the rules about job accounts pass them by."""
    own_repairs: OwnRepairs
    asked: Asked
    exits: list[JobExit]
    exit_count: int
    unlisted_exits: dict[str, list[int]]
    """By cause, when each ended."""
    patterns: list[ExitPattern]
    killers: list[Killer]
    sources: list[LogReach]
    notes: list[str]


def unknown_parts(unknowns: Iterable[Unknown]) -> list[UnknownPart]:
    return [{"part": part, "reason": reason} for part, reason in dict.fromkeys(unknowns)]


def together(first: Repairs, second: Repairs) -> Repairs:
    return {
        "changed": first["changed"] or second["changed"],
        "refusal": first["refusal"] or second["refusal"],
        "unknowns": first["unknowns"] + [one for one in second["unknowns"] if one not in first["unknowns"]],
        "repairs": first["repairs"] + second["repairs"],
        "spared": first["spared"] + second["spared"],
        "survivors": first["survivors"] + second["survivors"],
    }


def failures_among(repairs: Iterable[Repair]) -> list[Repair]:
    """Those that were tried and not made. The survivors have their reasons."""
    return [repair for repair in repairs if repair["outcome"] in ("survived", "failed")]


def source_evidence(setting: Setting | Directive) -> Evidence:
    return {"name": setting.name, "value": setting.value, "source": setting.source}


def status_of(unknowns: Sequence[UnknownPart], findings: Sequence[Finding]) -> Status:
    if unknowns:
        return "unknown"
    if any(one["severity"] != INFO and not one.get("waiver") for one in findings):
        return "findings"
    return "clean"


def cpu_seconds_by_user(findings: Iterable[Finding]) -> dict[str, float]:
    total: dict[str, float] = {}
    for evidence in (finding["evidence"] for finding in findings):
        own = {evidence["user"] or "": evidence["cpu_seconds"]} if "cpu_seconds" in evidence else {}
        for user, seconds in evidence.get("cpu_seconds_by_user", own).items():
            total[user] = round(total.get(user, 0) + seconds, 1)
    return total
