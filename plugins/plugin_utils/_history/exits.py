"""What explain has said. A later answer adds to what is known of a job's run, and takes nothing away."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter

from ...module_utils._engine.model.results import JobExit
from .._base.times import epoch
from .._model.parts import HostPart
from .._model.state import Explanation
from .._pool.schedds import JobRun
from .._report.observation import Observation
from .._report.story import keep_schedds_word
from . import latest, nodes
from .database import as_text, put, rows
from .nodes import NodeRecord

COPIED = ""
"""The node of the exits in copied logs."""
_SAME_END = 120
"""Seconds. The logs that have a run's end need not agree on its time."""


def _with_what_is_known(job_exit: JobExit, known: JobExit) -> JobExit:
    """The logs that had the cause may have been rotated away since, and a window does not ask the schedd why."""
    if job_exit["cause"] == "unknown" and known["cause"] != "unknown":
        return keep_schedds_word(known, job_exit)
    return keep_schedds_word(job_exit, known)


def add_exit(database: sqlite3.Connection, node: str, job_exit: JobExit, asked_in: int | None = None) -> None:
    job = job_exit["job"] or f"pid {job_exit['pid']}"
    slot = job_exit.get("slot") or ""
    time = epoch(job_exit["time"])
    same_run = (
        "SELECT rowid, asked_in, detail FROM exits WHERE node = ?1 AND time BETWEEN ?2 - ?3 AND ?2 + ?3"
        " AND job = ?4 AND slot = ?5 AND (time = ?2 OR pid = ?6)"
    )
    for known in rows(database, same_run, node, time, _SAME_END, job, slot, job_exit.get("pid")):
        job_exit = _with_what_is_known(job_exit, json.loads(known["detail"]))
        asked_in = asked_in or known["asked_in"]
        database.execute("DELETE FROM exits WHERE rowid = ?", (known["rowid"],))
    put(
        database,
        "exits",
        node=node,
        time=epoch(job_exit["time"]),
        job=job,
        slot=slot,
        pid=job_exit.get("pid"),
        cause=job_exit["cause"],
        schedd=job_exit["schedd"]["name"] if "schedd" in job_exit else job_exit.get("submitter"),
        account=job_exit.get("user"),
        asked_in=asked_in,
        detail=as_text(job_exit),
    )


def _add_unlisted(database: sqlite3.Connection, node: str, host: HostPart) -> None:
    counts: Counter[tuple[int, str]] = Counter()
    for cause, times in host.get("unlisted_exits", {}).items():
        counts.update((time, cause) for time in times)
    for job_exit in host.get("exits", ()):
        end = (epoch(job_exit["time"]), job_exit["cause"])
        if end in counts:
            counts[end] += 1
    database.executemany(
        "INSERT INTO unlisted_exits (node, time, cause, exits) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (node, time, cause) DO UPDATE SET exits = max(exits, excluded.exits)",
        [(node, time, cause, count) for (time, cause), count in counts.items()],
    )


def explanation_of(host: HostPart, time: int) -> Explanation:
    return {
        "time": time,
        "job": host["asked"]["job"] if "asked" in host else None,
        "status": host["status"],
        "unknowns": host["unknowns"],
        "patterns": host.get("patterns") or [],
        "killers": host.get("killers") or [],
        "sources": host.get("sources") or [],
        "notes": host.get("notes") or [],
        "unlisted": max(host.get("exit_count", 0) - len(host.get("exits", ())), 0),
    }


def is_of_copied_logs(name: str, host: HostPart) -> bool:
    """The earlier releases did not say so. Their docs ran it on localhost."""
    if "asked" in host:
        return host["asked"]["copied_logs"]
    return name == "localhost"


def _explain_node(database: sqlite3.Connection, name: str, observation: Observation) -> None:
    node = nodes.load(database, name) or NodeRecord(name)
    explanation = explanation_of(observation.host, observation.time)
    others = []
    for earlier in node.explained:
        if (earlier["job"] is None) != (explanation["job"] is None):
            others.append(earlier)
        elif observation.arrival.is_before(observation.time, earlier["time"]):
            return
    node.explained = [explanation, *others]
    if node.inventory is None:
        node.inventory = observation.inventory
    nodes.save(database, node)


def add_explained(database: sqlite3.Connection, name: str, observation: Observation, run: int) -> None:
    host = observation.host
    if is_of_copied_logs(name, host):
        name = COPIED
        said = explanation_of(host, observation.time)
        latest.say(database, "copied logs", observation.time, observation.arrival, said)
    elif host["status"] not in ("skipped", "not_run"):
        _explain_node(database, name, observation)
    is_about_a_job = "asked" in host and host["asked"]["job"] is not None
    for job_exit in host.get("exits", ()):
        add_exit(database, name, job_exit, run if is_about_a_job else None)
    _add_unlisted(database, name, host)


def add_schedd_run(database: sqlite3.Connection, run: JobRun, asked_at: int) -> None:
    """A run that has ended does not run again, whichever answer comes last."""
    started = epoch(run["started"])
    ended = epoch(run["ended"]) if run["ended"] else None
    database.execute(
        "INSERT INTO schedd_runs (schedd, job, started, node, slot, ended, cause, reason, has_exit, asked_at)"
        " VALUES (:schedd, :job, :started, :node, :slot, :ended, :cause, :reason, :has_exit, :asked_at)"
        " ON CONFLICT (schedd, job, started, node, slot) DO UPDATE SET ended = :ended, cause = :cause,"
        " reason = coalesce(nullif(:reason, ''), reason), has_exit = max(has_exit, :has_exit), asked_at = :asked_at"
        " WHERE :ended NOTNULL OR ended ISNULL",
        {**run, "started": started, "ended": ended, "has_exit": run.get("has_exit", False), "asked_at": asked_at},
    )
