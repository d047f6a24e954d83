"""Asks the pool's schedds about one job, or about all runs in a window."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypedDict

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.harmless import harmless_line
from ...module_utils._engine.base.text import counted, printable
from ...module_utils._engine.explain.query import EVER, Query, show_time
from ...module_utils._engine.system.deadline import Deadline
from . import bindings
from .machines import Selection, ask_collector
from .outcomes import Counts, Outcome, Standout, standouts
from .runs import ATTRIBUTES, STILL_RUNNING, Ad, PoolRun, RunsOfSchedd, number, text

MOST_RUNS = 200
_AT_ONCE = 4
# The file of epochs also has ads of other kinds, such as transfers.
_IS_EPOCH = "GlobalJobId =!= undefined && JobStatus =!= undefined"
# A job's ad can reach the history a while after its last change.
_OUT_OF_ORDER = 86400


class Question(NamedTuple):
    query: Query
    owner: str | None = None
    constraint: str | None = None

    def expression(self) -> str:
        """A name goes in as a quoted string, and the site's constraint as one parsed expression."""
        classad, query = bindings.load("classad2"), self.query
        clauses = [
            f"{name} == {int(part)}"
            for name, part in zip(("ClusterId", "ProcId"), (query.job or "").split("."))
            if part
        ]
        clauses += [f"Owner =?= {classad.quote(self.owner)}"] if self.owner else []
        clauses += [bindings.parsed_expression("roost_explain_constraint", self.constraint)] if self.constraint else []
        return " && ".join(f"({clause})" for clause in clauses) or "true"


class JobRun(TypedDict):
    job: str
    schedd: str
    node: str
    slot: str
    started: str
    ended: str | None
    cause: str
    reason: str


class ScheddReach(TypedDict):
    name: str
    error: str | None
    gaps: list[str]


class PoolHistory(TypedDict):
    since: str | None
    until: str | None
    error: str | None
    schedds: list[ScheddReach]
    runs: list[JobRun]
    outcomes: list[Outcome]
    standouts: list[Standout]


class _Answer(NamedTuple):
    reach: ScheddReach
    runs: list[JobRun]
    counts: Counts


def _job_run(schedd: str, run: PoolRun, whole_commands: bool) -> JobRun:
    reason = text(run.ad, run.reason_in) if run.reason_in else ""
    return {
        "job": f"{number(run.ad, 'ClusterId')}.{number(run.ad, 'ProcId')}",
        "schedd": schedd,
        "node": run.node,
        "slot": run.where.partition("@")[0],
        "started": show_time(number(run.ad, "JobCurrentStartDate")),
        "ended": None if run.cause == STILL_RUNNING else show_time(run.ended),
        "cause": run.cause,
        "reason": (reason if whole_commands else harmless_line(reason))[:500],
    }


def _not_reached(read: Any, what: str, clock: str, ads: Sequence[Ad], since: float) -> list[str]:
    """A history is rotated away, and a schedd stops at HISTORY_HELPER_MAX_HISTORY without a word."""
    if since == -EVER or read(f"{clock} < {int(since)}", [clock], 1):
        return []
    oldest = min(filter(None, (number(ad, clock) for ad in ads)), default=None)
    return [f"its {what} has nothing from before {show_time(oldest)}" if oldest else f"its {what} has nothing that old"]


def answer_from(name: str, jobs: Sequence[Sequence[Ad]], epochs: Sequence[Ad], query: Query) -> _Answer:
    runs, counts = RunsOfSchedd(chain(*jobs), epochs, query.since), Counts()
    listed = []
    if query.job:
        wanted = [run for run in runs if run.cause == STILL_RUNNING or query.since <= run.ended <= query.until]
        counts.count(wanted, query.since, query.until)
        listed = [_job_run(name, run, query.whole_commands) for run in wanted]
    else:
        counts.count(runs, query.since, query.until)
    remedy = "" if epochs else ": set JOB_EPOCH_HISTORY there"
    gaps = [f"it has no record of {counted(runs.unrecorded, 'earlier run')}{remedy}"] if runs.unrecorded else []
    return _Answer({"name": name, "error": None, "gaps": gaps}, listed, counts)


def _ask(location: Ad, name: str, question: Question, wanted: str) -> _Answer:
    schedd, query = bindings.load("htcondor2").Schedd(location), question.query
    since = int(max(query.since, 0))
    # The queue comes first: a job that leaves it meanwhile is then in both answers, and not in neither.
    queued = schedd.query(f"{wanted} && NumShadowStarts > 0", list(ATTRIBUTES))
    stop = f"EnteredCurrentStatus < {since - _OUT_OF_ORDER}"
    left = schedd.history(f"{wanted} && EnteredCurrentStatus >= {since}", list(ATTRIBUTES), since=stop)
    epochs, gaps = [], _not_reached(schedd.history, "history", "EnteredCurrentStatus", left, query.since)
    # One that keeps no epochs answers with an error. The runs that this hides are counted as unrecorded.
    with suppress(Exception):
        epochs = schedd.jobEpochHistory(f"{wanted} && {_IS_EPOCH}", list(ATTRIBUTES), since=f"EpochWriteDate < {since}")
    answer = answer_from(name, (left, queued), epochs, query)
    answer.reach["gaps"] += [] if query.job else gaps
    return answer


def _silent(name: str, error: str) -> _Answer:
    return _Answer({"name": name, "error": error, "gaps": []}, [], Counts())


def _ask_all(pool: str, question: Question, wanted: str, timeout: float) -> list[_Answer]:
    htcondor = bindings.load("htcondor2")
    with bindings.collector(pool) as collector:
        locations = {text(ad, "Name"): ad for ad in collector.locateAll(htcondor.DaemonType.Schedd)}
    named = question.query.schedd
    names = sorted(name for name in locations if not named or name.lower() == named.lower())
    if not names:
        raise RoostError(f"the collector {pool} knows no schedd{f' named {named}' if named else ''}")

    def attempt(name: str) -> _Answer:
        try:
            return _ask(locations[name], name, question, wanted)
        except Exception as error:
            return _silent(name, str(error) or type(error).__name__)

    # In helpers, so that a schedd that hangs holds up no other, and its ads are gone once they are counted.
    answers: dict[str, _Answer] = {}
    for first in range(0, len(names), _AT_ONCE):
        some = names[first : first + _AT_ONCE]
        answers.update(Deadline(2 * timeout).each("a schedd", attempt, some, share=0.5, helpers=_AT_ONCE))
    return [answers.get(name) or _silent(name, f"it did not answer within {timeout:g} s") for name in names]


def summed_up(answers: Sequence[_Answer], releases: Any) -> tuple[list[Outcome], list[Standout]]:
    counts = Counts()
    for answer in answers:
        counts.add(answer.counts)
    rows = counts.rows()
    return rows, standouts(rows, releases)


def _releases(pool: str) -> dict[str, str | None]:
    with suppress(RoostError):  # The rates hold without them.
        return {name: machine["version"] for name, machine in ask_collector(pool, Selection()).items()}
    return {}


def ask_pool(pool: str, question: Question, timeout: float) -> PoolHistory:
    query, wanted, error, answers = question.query, question.expression(), None, []
    try:
        answers = _ask_all(pool, question, wanted, timeout)
    except RoostError as failure:
        error = printable(str(failure))
    outcomes, standing_out = summed_up(answers, _releases(pool) if answers and not query.job else {})
    since, until = (show_time(moment) if abs(moment) < EVER else None for moment in (query.since, query.until))
    return {
        "since": since,
        "until": until,
        "error": error,
        "schedds": [answer.reach for answer in answers],
        "runs": sorted((run for answer in answers for run in answer.runs), key=lambda run: run["started"])[-MOST_RUNS:],
        "outcomes": outcomes,
        "standouts": standing_out,
    }
