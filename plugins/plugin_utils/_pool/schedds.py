"""Asks the pool's schedds about one job, or about all runs in a window."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, TypedDict

from ...module_utils._engine.base import versions
from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.secrets import quoted_line
from ...module_utils._engine.base.text import counted, printable
from ...module_utils._engine.explain.query import EVER, Query, show_time
from ...module_utils._engine.system.deadline import Deadline
from . import bindings, histories
from .machines import Selection, ask_collector, release_in
from .outcomes import Counts, Outcome, RunEnds
from .runs import ATTRIBUTES, STILL_RUNNING, Ad, PoolRun, RunsOfSchedd, number, text
from .standouts import Standout, standouts

MOST_RUNS = 200
_AT_ONCE = 4


class Question(NamedTuple):
    query: Query
    owner: str | None = None
    constraint: str | None = None

    def expression(self) -> str:
        """A name goes in as a quoted string, and the site's constraint as one parsed expression."""
        clauses = []
        cluster, _, proc = (self.query.job or "").partition(".")
        if cluster:
            clauses.append(f"ClusterId == {int(cluster)}")
        if proc:
            clauses.append(f"ProcId == {int(proc)}")
        if self.owner:
            clauses.append(f"Owner =?= {bindings.load('classad2').quote(self.owner)}")
        if self.constraint:
            clauses.append(bindings.parsed_expression("roost_explain_constraint", self.constraint))
        if not clauses:
            return "true"
        return " && ".join(f"({clause})" for clause in clauses)


class _FromReport(TypedDict, total=False):
    has_exit: bool
    """A node has told of it too."""


class JobRun(_FromReport):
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


class _NotInOldReports(TypedDict, total=False):
    job: str | None
    owner: str | None
    constraint: str | None
    asked_at: str
    """In a merged report."""
    run_count: int
    """Before the list of runs was cut."""
    run_ends: list[RunEnds]
    """Only of a question about all jobs."""


class PoolAnswer(_NotInOldReports):
    """The field pool of a report."""

    since: str | None
    until: str | None
    error: str | None
    schedds: list[ScheddReach]
    runs: list[JobRun]
    standouts: list[Standout]


class PoolHistory(PoolAnswer):
    outcomes: list[Outcome]


def is_about_all_jobs(answer: PoolAnswer) -> bool:
    """The reports of earlier releases do not have the question. One about a job has its runs, or has no start."""
    is_narrowed = answer.get("job") or answer.get("owner") or answer.get("constraint") or answer["runs"]
    return bool(answer["since"]) and not is_narrowed


class _Answer(NamedTuple):
    reach: ScheddReach
    runs: list[JobRun]
    counts: Counts
    not_found: str | None = None
    """How far back it looked in vain for the job."""


def _job_run(schedd: str, run: PoolRun) -> JobRun:
    reason = ""
    if run.reason_in and text(run.ad, run.reason_in):
        reason = quoted_line(text(run.ad, run.reason_in)[:500])
    return {
        "job": f"{number(run.ad, 'ClusterId')}.{number(run.ad, 'ProcId')}",
        "schedd": schedd,
        "node": run.node,
        "slot": run.where.partition("@")[0],
        "started": show_time(number(run.ad, "JobCurrentStartDate")),
        "ended": None if run.cause == STILL_RUNNING else show_time(run.ended),
        "cause": run.cause,
        "reason": reason,
    }


def answer_from(
    name: str, jobs: Sequence[Sequence[Ad]], epochs: Sequence[Ad], query: Query, has_vacate_codes: bool = True
) -> _Answer:
    runs = RunsOfSchedd(chain.from_iterable(jobs), epochs, query.since, has_vacate_codes)
    counts = Counts()
    listed = []
    if query.job:
        wanted = [run for run in runs if run.cause == STILL_RUNNING or query.since <= run.ended <= query.until]
        counts.count(wanted, query.since, query.until)
        listed = [_job_run(name, run) for run in wanted]
    else:
        counts.count(runs, query.since, query.until)
    gaps = []
    if runs.unrecorded:
        gaps.append(f"it has no record of {counted(runs.unrecorded, 'earlier run')}")
    return _Answer({"name": name, "error": None, "gaps": gaps}, listed, counts)


def _ask(location: Ad, name: str, query: Query, wanted: str) -> _Answer:
    schedd = bindings.load("htcondor2").Schedd(bindings.load("classad2").ClassAd(location))
    since = int(max(query.since, 0))
    # The queue comes first: a job that leaves it meanwhile is then in both answers, and not in neither.
    queued = schedd.query(f"{wanted} && NumShadowStarts > 0", list(ATTRIBUTES))
    left = histories.jobs_that_left(schedd, wanted, since)
    epochs = histories.epochs(schedd, wanted, since)
    has_vacate_codes = versions.parse(release_in(location) or "0") in versions.VACATE_CODES
    answer = answer_from(name, (left.ads, queued), epochs.ads, query, has_vacate_codes)
    gaps = answer.reach["gaps"]
    if not query.job:
        gaps += left.gaps + epochs.gaps
        return answer
    if not answer.runs:
        return answer._replace(not_found=histories.not_found(schedd))
    # A job's ad says how many runs it had, so the epochs' reach matters only if one is missing.
    if gaps:
        gaps += epochs.gaps
    if "." not in query.job:
        gaps += histories.gaps_in_cluster(schedd, [*left.ads, *queued, *epochs.ads])
    return answer


def _silent(name: str, error: str) -> _Answer:
    return _Answer({"name": name, "error": error, "gaps": []}, [], Counts())


def _locations(collector: bindings.Collector) -> dict[str, Ad]:
    locations: dict[str, Ad] = {}
    for ad in collector.locateAll(bindings.load("htcondor2").DaemonType.Schedd):
        locations[text(ad, "Name")] = {name: text(ad, name) for name in ("Name", "MyAddress", "CondorVersion")}
    return locations


def _ask_all(pool: str, question: Question, wanted: str, timeout: float) -> list[_Answer]:
    locations = bindings.from_collector(pool, timeout, _locations)
    names = sorted(locations)
    named = question.query.schedd
    if named:
        names = [name for name in names if name.lower() == named.lower()]
        if not names:
            raise RoostError(f"the collector {pool} knows no schedd named {named}")
    if not names:
        raise RoostError(f"the collector {pool} knows no schedd")

    def attempt(name: str) -> _Answer:
        try:
            return _ask(locations[name], name, question.query, wanted)
        except Exception as error:
            return _silent(name, str(error) or type(error).__name__)

    # In helpers, so that a schedd that hangs holds up no other, and its ads are gone once they are counted.
    answers: dict[str, _Answer] = {}
    for first in range(0, len(names), _AT_ONCE):
        some = names[first : first + _AT_ONCE]
        answers.update(Deadline(2 * timeout).each("a schedd", attempt, some, share=0.5, helpers=_AT_ONCE))
    for name in names:
        if name not in answers:
            answers[name] = _silent(name, f"it did not answer within {timeout:g} s")
    return [answers[name] for name in names]


def _total(answers: Sequence[_Answer]) -> Counts:
    counts = Counts()
    for answer in answers:
        counts.add(answer.counts)
    return counts


def summed_up(answers: Sequence[_Answer], releases: Mapping[str, str | None]) -> tuple[list[Outcome], list[Standout]]:
    counts = _total(answers)
    return counts.rows(), standouts(counts, releases)


def run_ends(answers: Sequence[_Answer]) -> list[RunEnds]:
    """The same runs as in the outcomes, with the same causes."""
    users = _total(answers).users_whose_quick_errors_fail()
    ends = []
    for answer in answers:
        ends += answer.counts.run_ends(answer.reach["name"], users)
    return ends


def _releases(pool: str, timeout: float) -> dict[str, str | None]:
    with suppress(RoostError):  # The rates hold without them.
        return {name: machine["version"] for name, machine in ask_collector(pool, Selection(), timeout).items()}
    return {}


def _bound(moment: float) -> str | None:
    if abs(moment) >= EVER:
        return None
    return show_time(moment)


def ask_pool(pool: str, question: Question, timeout: float) -> PoolHistory:
    query = question.query
    wanted = question.expression()
    answers = []
    error = None
    try:
        answers = _ask_all(pool, question, wanted, timeout)
    except RoostError as failure:
        error = printable(str(failure))
    runs = []
    for answer in answers:
        runs += answer.runs
    runs.sort(key=lambda run: run["started"])
    for answer in answers:
        if answer.not_found and not runs:
            answer.reach["gaps"].append(answer.not_found)
    releases = {}
    if answers and not query.job:
        releases = _releases(pool, timeout)
    outcomes, standing_out = summed_up(answers, releases)
    history: PoolHistory = {
        "job": query.job,
        "owner": question.owner,
        "constraint": question.constraint,
        "since": _bound(query.since),
        "until": _bound(query.until),
        "error": error,
        "schedds": [answer.reach for answer in answers],
        "runs": runs[-MOST_RUNS:],
        "run_count": len(runs),
        "outcomes": outcomes,
        "standouts": standing_out,
    }
    if is_about_all_jobs(history):
        history["run_ends"] = run_ends(answers)
    return history
