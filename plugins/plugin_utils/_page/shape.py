"""What the page's script is given. Times are seconds since 1970, and days begin at midnight UTC.

Every count is made here, over all rows. The script only shows them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from ...module_utils._engine.model.results import (
    Evidence,
    JobEntry,
    NodeSummary,
    PendingStep,
    Repair,
    Status,
    UnknownPart,
)
from .._model.state import Effect, Explanation, Failure, NamedFinding, Prediction, Rate
from .._pool.outcomes import Outcome
from .._rollout.progress import Draining


class Nodes(TypedDict):
    """A list of nodes, which is never cut."""

    count: int
    short: str
    """As in wn[0001-0800]."""
    ranges: list[list[int]]
    """Indexes into the page's nodes: the first and the last of each range. A node that is not among them has none."""


class Listing(TypedDict):
    """The newest first. It is cut if it has fewer rows than its total."""

    total: int
    rows: Sequence[Mapping[str, object]]


# One node


class StandingFinding(TypedDict):
    rule: str
    key: str
    severity: str
    summary: str
    remedy: str
    pids: list[int]
    pid_count: int
    cgroup: str | None
    evidence: Evidence
    waiver: dict[str, str | None] | None
    since: int
    seen_at: int
    new: bool
    """When it was last seen, it was new."""
    carried: bool
    """A later run saw the node, and could not tell whether this still stands."""


class Result(TypedDict):
    """What is known to hold on a node. It has nothing that check mode has predicted."""

    findings: list[StandingFinding]
    unknowns: list[UnknownPart]
    pending: list[PendingStep]
    failures: list[Failure]
    """They stand until their playbook has run well here. Meanwhile the node's status is failed."""
    spared: list[Repair]
    survivors: list[Repair]
    notes: list[str]
    node: NodeSummary | None
    reason: str | None


class InRollout(TypedDict):
    time: int
    stage: str
    waiting: str | None


class Totals(TypedDict):
    """How many of a node's rows each of the pool's lists would have, were it not cut."""

    exits: int
    repairs: int
    changes: int
    resolved: int


class PageNode(TypedDict):
    name: str
    status: Status
    tried_at: int
    """0 if only explain has told of it."""
    problem: str | None
    """Why the last try did not see it."""
    seen_at: int | None
    report: str | None
    inventory: int | None
    """An index into the page's inventories: that of the last run that had the node. None if it is not known."""
    has_roost: bool
    result: Result
    jobs: list[JobEntry] | None
    """With their processes, if there was room. The search data lists all."""
    jobs_are_current: bool
    """Its last try saw them, less than a day before the page was made. Otherwise they only ran at seen_at."""
    predicted: list[Prediction]
    explained: list[Explanation]
    rollout: InRollout | None
    totals: Totals


# Findings


class Cause(TypedDict):
    """The gravest first."""

    rule: str
    weight: str
    """A severity, or waived."""
    findings: int
    since: int
    nodes: Nodes


class RuleCount(TypedDict):
    rule: str
    findings: int
    nodes: Nodes


class Comparison(TypedDict):
    """That of the last run that audited, as in its report and its terminal."""

    time: int
    playbook: str
    compared_with: int | None
    """None if none of its nodes was seen before."""
    compared: int
    """The number of nodes."""
    new: Listing
    """Of NamedFinding."""
    resolved: Listing
    """Of NamedFinding. In a total, one with stands_for counts for so many."""
    new_by_rule: list[RuleCount]
    resolved_by_rule: list[RuleCount]


class ResolvedRow(NamedFinding):
    since: int
    resolved_at: int


class TrendPoint(TypedDict):
    time: int
    critical: int
    warning: int
    unseen: int


# Work


class RunRow(TypedDict):
    time: int
    playbook: str
    check_mode: bool
    nodes: int
    repairs: int
    changes: int


class RepairRow(TypedDict):
    time: int
    node: str
    key: str
    action: str
    account: str | None
    job: str | None
    cpu_seconds: float | None
    summary: str
    proof: str | None
    by: Literal["playbook", "node"]
    """By the node means by the timer of watch, or by the command roost."""


class ChangeRow(TypedDict):
    """One change of one run."""

    time: int
    playbook: str
    change: str
    nodes: Nodes


class StageRow(TypedDict):
    stage: str
    nodes: Nodes


class WaitingRow(TypedDict):
    why: str
    nodes: Nodes


class Rollout(TypedDict):
    """From each node's own latest word, which is between the times oldest and time."""

    time: int
    oldest: int
    nodes: int
    """It says nothing of the pool's other nodes."""
    cores: int | None
    closed_cores: int | None
    """Both are None unless one run has seen all of these nodes."""
    stages: list[StageRow]
    waiting: list[WaitingRow]
    draining: list[Draining]
    notes: list[str]


# Lost core-hours


class LostOnDay(TypedDict):
    day: int
    seconds: float


class LostByAccount(TypedDict):
    """CPU seconds. The week and the month are the 7 and the 30 days before the page was made."""

    account: str
    week: float
    month: float
    ever: float


class AccountsWeek(TypedDict):
    account: str
    seconds: float
    repairs: int


class Week(TypedDict):
    week: str
    """As in accounts.csv: 2027-W01."""
    first_day: int
    last_day: int
    seconds: float
    repairs: int
    accounts: list[AccountsWeek]


# Jobs


class ExitCause(TypedDict):
    cause: str
    count: int
    advice: str
    nodes: Nodes


class ScheddRun(TypedDict):
    """A run of a job that was asked about, of which no node has told."""

    time: int
    """Its end, or its start while it runs."""
    asked_at: int
    schedd: str
    job: str
    node: str
    slot: str | None
    started: int
    ended: int | None
    cause: str
    reason: str


class Answer(TypedDict):
    """What the schedds said to one explain."""

    time: int
    outcomes: list[Outcome]
    pool: Mapping[str, object]
    """As in report.json: since, until, error, schedds, standouts, and the job, owner and constraint asked about."""


class RateAt(Rate):
    time: int
    """When the day or the hour begins."""


class Mark(Effect):
    """A rollout, or a run of harden or revert, that has changed nodes."""

    playbook: str
    began: int
    ended: int
    nodes: Nodes


class Recent(TypedDict):
    """The runs between two times. Each list of outcomes has the most failures first."""

    since: int
    until: int
    runs: int
    failed: int
    by_cause: Listing
    by_node: Listing
    by_account: Listing


class Failures(TypedDict):
    """From every explain that asked the schedds about all jobs. A time that none has covered has no point."""

    by_day: list[RateAt]
    by_hour: list[RateAt]
    """Of the last days_compared days."""
    recent: Recent | None
    """Of the same days."""
    marks: list[Mark]
    """The newest first."""
    mark_count: int
    days_compared: int
    """Before and after are each at most so long."""


class PoolData(TypedDict):
    time: int
    version: str
    notices: list[str]
    partial: str | None
    """Why the pool's past is missing. Then no view may say that something never happened."""
    known_since: int | None
    nodes: list[PageNode]
    """By name."""
    copied_logs: list[Explanation]
    """Of the last explain with roost_explain_log_dir. Those logs are of no node, so their exits have the node ""."""
    inventories: list[list[str]]
    rules: dict[str, str]
    remedies: dict[str, list[list[str]]]
    causes: list[Cause]
    comparison: Comparison | None
    resolved: Listing
    """Of ResolvedRow."""
    trend: list[TrendPoint]
    runs: Listing
    """Of RunRow."""
    repairs: Listing
    """Of RepairRow."""
    missed_repairs: int
    """Those that nodes made themselves, and no longer listed when a run came."""
    changes: Listing
    """Of ChangeRow."""
    rollout: Rollout | None
    lost_by_day: list[LostOnDay]
    lost_by_account: list[LostByAccount]
    lost_by_week: list[Week]
    """The newest first."""
    lost_seconds: float
    exits: Listing
    """Of JobExit with a node, and with its time as a number: the latest, some of each cause, and those asked about."""
    exit_causes: list[ExitCause]
    killers: Listing
    """Of killer, count, remedy and nodes, the most jobs first. From each node's last explain about a window."""
    schedd_runs: Listing
    """Of ScheddRun."""
    explained: Answer | None
    """The last about all jobs."""
    asked: Answer | None
    """The last about a job, an owner or a constraint, if it is the later one."""
    failures: Failures


class SearchData(TypedDict):
    """Text by node, so that the page can search it without making objects."""

    jobs: dict[str, str]
    """Lines of: id slot schedd account. What is not known is - or ?."""
    exits: dict[str, str]
    """Lines of: time job pid cause schedd account."""
    exit_count: int
    """The number of those lines. It is below the total of exits only in a very large history."""
