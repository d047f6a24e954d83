"""Counts how this node's jobs have ended, from the startd's history. docs/monitoring.md has the causes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple, get_args

from ..base.errors import RoostError
from ..base.stored import HOME, JOB_ENDS, JOB_ENDS_FORMAT
from ..model.node import Config, EndedRun
from ..model.startd_history import NOT_STARTED, attributes_in, exit_of, run_of, was_stopped
from ..observe.history import excuse_stopped_starts
from ..system.clients import System
from ..system.files import Files
from .history_reader import Bookmark, ads_after, bookmark_at_end

EndCause = Literal["exited", "not-started", "died-at-once", "exited-at-once", "killed", "stopped", "unknown"]
CAUSES: tuple[EndCause, ...] = get_args(EndCause)


class _Stored(NamedTuple):
    """They are written together, so a run that is killed counts nothing twice."""

    ends: Mapping[str, int]
    bookmark: Bookmark | None


class _End(NamedTuple):
    run: EndedRun
    was_stopped: bool
    signal: int | None


def _load(files: Files) -> _Stored:
    """A damaged file starts at 0 again, which Prometheus takes for a restart."""
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(files.read(JOB_ENDS) or "")
        if stored["format"] != JOB_ENDS_FORMAT:
            raise RoostError(f"{JOB_ENDS} is of a later release")
        bookmark = Bookmark(list(stored["finished"]), int(stored["offset"]), str(stored["checksum"]))
        return _Stored({cause: int(stored["ends"][cause]) for cause in CAUSES}, bookmark)
    return _Stored(dict.fromkeys(CAUSES, 0), None)


def _store(files: Files, ends: Mapping[str, int], bookmark: Bookmark) -> None:
    files.make_folder(HOME, 0o700)
    files.write(JOB_ENDS, json.dumps({"format": JOB_ENDS_FORMAT, "ends": ends, **bookmark._asdict()}) + "\n", 0o600)


def _new_ends(files: Files, path: str, bookmark: Bookmark | None) -> tuple[list[_End], Bookmark | None]:
    """The count begins at the end of the history, or its whole past would look like a sudden rise."""
    if bookmark is None:
        return [], bookmark_at_end(files, path)
    texts, bookmark = ads_after(files, path, bookmark)
    ends = []
    for text in texts:
        ad = attributes_in(b"\n" + text)
        if "CompletionDate" in ad:
            signal, _ = exit_of(ad)
            ends.append(_End(run_of(ad), was_stopped(ad), signal))
    return ends, bookmark


def _cause_of(end: _End, judged: EndedRun) -> EndCause:
    if judged.failure == NOT_STARTED:
        return "not-started"
    if judged.failure:
        return "died-at-once"
    if judged.own_code:
        return "exited-at-once"
    was_excused = end.run.failure == NOT_STARTED
    if end.was_stopped or was_excused:
        return "stopped"
    if judged.tells_nothing:
        return "unknown"
    if end.signal:
        return "killed"
    return "exited"


def _count(system: System, config: Config, path: str) -> Mapping[str, int]:
    stored = _load(system.files)
    ends, bookmark = system.deadline.call(path, lambda: _new_ends(system.files, path, stored.bookmark))
    judged = excuse_stopped_starts(system, config.get("STARTER_LOG").value, [end.run for end in ends])
    counts = dict(stored.ends)
    for end, run in zip(ends, judged):
        counts[_cause_of(end, run)] += 1
    if bookmark is not None and bookmark != stored.bookmark:
        _store(system.files, counts, bookmark)
    return counts


def count_job_ends(system: System, config: Config | None) -> Mapping[str, int] | None:
    """By cause. None if they cannot be counted, since counters that stand still would say that no job fails."""
    if config is None or not config.get("STARTD_HISTORY").value:
        return None
    with suppress(RoostError, OSError), system.files.locked("job-ends", wait=5):
        return _count(system, config, config.get("STARTD_HISTORY").value)
    return None
