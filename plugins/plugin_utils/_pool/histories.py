"""Reads a schedd's two histories back to a moment, and says if they do not reach it.

Both are rotated away, and a schedd stops reading at HISTORY_HELPER_MAX_HISTORY without a word.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._engine.explain.query import show_time
from . import bindings
from .bindings import Schedd
from .runs import ATTRIBUTES, Ad, number, text

_ENDED = "EnteredCurrentStatus"
_WRITTEN = "EpochWriteDate"
# The history is in the order in which jobs left the queue. A job that was spooled, or that has LeaveJobInQueue,
# can leave it days after its end, so its time says nothing about the ads behind it.
_LEFT_AT_ONCE = 'member(unparse(LeaveJobInQueue), {"false", ""}) && StageInFinish =?= undefined'
# That mark can be edited away, so one old ad does not end a scan either.
_ENOUGH_OLD_ADS = 10_000
# The file of epochs also has ads of other kinds, such as transfers.
_IS_EPOCH = "GlobalJobId =!= undefined && JobStatus =!= undefined"


class Scan(NamedTuple):
    ads: Sequence[Ad]
    gaps: list[str]


def _stop_at(expression: str) -> object:
    """Most releases of the bindings take text only for a job's id."""
    return bindings.load("classad2").ExprTree(expression)


def _too_short(what: str, clock: str, ads: Sequence[Ad]) -> str:
    times = {number(ad, clock) for ad in ads}
    times.discard(0)  # That of an ad without the attribute.
    if not times:
        return f"its {what} has nothing that old"
    return f"its {what} has nothing from before {show_time(min(times))}"


def _ended_before(moment: int) -> str:
    return f"{_ENDED} < {moment} && {_LEFT_AT_ONCE}"


def jobs_that_left(schedd: Schedd, wanted: str, since: int) -> Scan:
    """The history reaches if an old job lies behind all that are wanted."""
    if not since:
        return Scan(schedd.history(wanted, list(ATTRIBUTES)), [])
    old_jobs = schedd.history(_ended_before(since), ["GlobalJobId"], _ENOUGH_OLD_ADS)
    stop = None
    if len(old_jobs) == _ENOUGH_OLD_ADS:
        last = bindings.load("classad2").quote(text(old_jobs[-1], "GlobalJobId"))
        stop = _stop_at(f"GlobalJobId =?= {last}")
    either = f"({wanted} && {_ENDED} >= {since}) || ({_ended_before(since)})"
    ads = schedd.history(either, list(ATTRIBUTES), since=stop)
    recent = [ad for ad in ads if number(ad, _ENDED) >= since]
    if ads and number(ads[-1], _ENDED) < since:
        return Scan(recent, [])
    gap = _too_short("history", _ENDED, recent)
    if schedd.history(f"{_ENDED} < {since}", [_ENDED], 1):
        gap += ", except for jobs that left the queue late"
    return Scan(recent, [gap])


def gaps_in_cluster(schedd: Schedd, found: Sequence[Ad]) -> list[str]:
    """A cluster's first jobs can be rotated away while its last are still there."""
    queued = min(number(ad, "QDate") for ad in found)
    if schedd.history(_ended_before(queued), [_ENDED], 1):
        return []
    return [f"its history has nothing from before the cluster was queued, at {show_time(queued)}"]


def not_found(schedd: Schedd) -> str:
    searched = schedd.history(_LEFT_AT_ONCE, [_ENDED], _ENOUGH_OLD_ADS)
    if not searched:
        return "it has no such run in its queue, and its history does not show how far back it reaches"
    return f"it has no such run since {show_time(number(searched[-1], _ENDED))}, and may have forgotten one before"


def epochs(schedd: Schedd, wanted: str, since: int) -> Scan:
    """These are written as runs end, so they are in order."""
    older = f"{_WRITTEN} < {since}"
    try:
        ads = schedd.jobEpochHistory(f"{wanted} && {_IS_EPOCH}", list(ATTRIBUTES), since=_stop_at(older))
        reaches = not since or schedd.jobEpochHistory(older, [_WRITTEN], 1)
    except Exception as error:  # One that keeps none answers with an error, whose class differs between releases.
        return Scan([], [f"it gave no JOB_EPOCH_HISTORY, so only each job's last run is counted: {error}"])
    if reaches:
        return Scan(ads, [])
    return Scan(ads, [f"{_too_short('epoch history', _WRITTEN, ads)}, so earlier runs of a job may be missing"])
