"""Adds one run to the pool's state. A run says nothing about the nodes that it did not see."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._engine.model.results import CRITICAL, WARNING, JobEntry, Repair
from .._model.parts import HostPart
from .._model.playbooks import Playbook
from . import findings
from .database import epoch, packed
from .losses import Losses

_OF_EXPLAIN = ("status", "unknowns", "sources", "patterns", "notes")


class Run(NamedTuple):
    report: str
    """The name of its file."""
    time: int
    playbook: Playbook
    check_mode: bool
    size: int
    keeps_jobs: bool
    """The process trees of a large pool's jobs stay in its report."""


def _was_seen(host: HostPart) -> bool:
    return host["status"] in ("clean", "findings", "skipped") or "node" in host or bool(host["findings"])


def _why_not_seen(host: HostPart) -> str:
    reasons = list(host.get("failures", ()))
    for unknown in host["unknowns"]:
        reasons.append(f"{unknown['part']}: {unknown['reason']}")
    return "; ".join(reasons) or "the run did not get to it"


def _job_list(jobs: Sequence[JobEntry]) -> str:
    """What the page searches."""
    return "".join(f"{job['id'] or '?'} {job['slot'] or '-'} {job['user'] or '?'}\n" for job in jobs)


def _changes_made(host: HostPart) -> list[str]:
    made = [entry["change"] for entry in host.get("changes", ()) if entry["made"]]
    if "rollout" in host:
        made += host["rollout"]["steps"]
    return made


class Recorder:
    def __init__(self, database: sqlite3.Connection, run: Run) -> None:
        self._database = database
        self._run = run
        self._losses = Losses(database)
        self._nodes = 0
        self._repairs = 0
        self._changes = 0

    def add(self, name: str, host: HostPart) -> None:
        time = self._run.time
        if "seen_at" in host:  # A merged report has hosts of several times.
            time = epoch(host["seen_at"])
        self._nodes += 1
        if self._run.playbook.explains:
            self._add_exits(name, host, time)
            return
        self._add_node(name)
        self._add_work(name, host, time)
        (tried_at,) = self._database.execute("SELECT tried_at FROM nodes WHERE name = ?", (name,)).fetchone()
        if time < tried_at:
            findings.backdate(self._database, name, host["findings"], time)
        elif host["status"] != "not_run" or not tried_at:
            self._add_result(name, host, time)

    def _add_node(self, name: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO nodes (name, tried_at) VALUES (?, 0)", (name,))

    def _add_exits(self, name: str, host: HostPart, time: int) -> None:
        if host["status"] not in ("skipped", "not_run"):
            explained: dict[str, object] = {"time": time}
            for part in _OF_EXPLAIN:
                explained[part] = host.get(part)
            self._add_node(name)
            self._database.execute("UPDATE nodes SET explained = ? WHERE name = ?", (packed(explained), name))
        for job_exit in host.get("exits", ()):
            job = job_exit["job"] or f"pid {job_exit['pid']}"
            self._database.execute(
                "INSERT OR REPLACE INTO exits (time, node, job, cause, detail) VALUES (?, ?, ?, ?, ?)",
                (epoch(job_exit["time"]), name, job, job_exit["cause"], json.dumps(job_exit)),
            )

    def _add_work(self, name: str, host: HostPart, time: int) -> None:
        for repair in host.get("repairs", ()):
            if repair["outcome"] == "done":
                self._add_repair(name, repair, time)
        for change in _changes_made(host):
            self._changes += 1
            self._database.execute(
                "INSERT OR IGNORE INTO changes (time, node, playbook, change) VALUES (?, ?, ?, ?)",
                (time, name, self._run.playbook.name, change),
            )
        for finding in host["findings"]:
            if finding["rule"] == "orphan-process":
                self._losses.add_standing(name, finding, time)

    def _add_repair(self, name: str, repair: Repair, time: int) -> None:
        self._repairs += 1
        self._database.execute(
            "INSERT OR IGNORE INTO repairs (time, node, key, action, account, job, cpu_seconds, summary, proof)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                time,
                name,
                repair["key"],
                repair["action"],
                repair.get("user"),
                repair.get("job"),
                repair.get("cpu_seconds"),
                repair["summary"],
                repair.get("proof"),
            ),
        )
        if repair["action"] == "end":
            self._losses.add_ended(name, repair, time)

    def _add_result(self, name: str, host: HostPart, time: int) -> None:
        problem = None
        if _was_seen(host):
            findings.update(self._database, name, host, time)
            self._replace_last_look(name, host, time)
        else:
            problem = _why_not_seen(host)
        self._database.execute(
            "UPDATE nodes SET status = ?, tried_at = ?, problem = ? WHERE name = ?",
            (host["status"], time, problem, name),
        )

    def _replace_last_look(self, name: str, host: HostPart, time: int) -> None:
        result = dict(host)
        del result["jobs"]
        jobs = packed(host["jobs"]) if self._run.keeps_jobs else None
        self._database.execute(
            "UPDATE nodes SET seen_at = ?, report = ?, result = ?, job_list = ?, jobs = ? WHERE name = ?",
            (time, self._run.report, packed(result), _job_list(host["jobs"]), jobs, name),
        )

    def finish(self, about_pool: Mapping[str, object]) -> None:
        run = self._run
        pool = packed(about_pool) if about_pool else None
        self._database.execute(
            "INSERT INTO runs (time, playbook, size, check_mode, nodes, repairs, changes, pool)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (run.time, run.playbook.name, run.size, run.check_mode, self._nodes, self._repairs, self._changes, pool),
        )
        self._losses.save()
        if not run.playbook.explains:
            self._add_to_trend()

    def _add_to_trend(self) -> None:
        """The state is that of the newest run, so a report that comes late adds no point."""
        if self._database.execute("SELECT 1 FROM trend WHERE time > ?", (self._run.time,)).fetchone():
            return
        standing = "SELECT count(*) FROM findings WHERE resolved_at IS NULL AND severity = ?"
        unseen = "SELECT count(*) FROM nodes WHERE status IN ('unknown', 'unreachable', 'not_run')"
        self._database.execute(
            "INSERT OR REPLACE INTO trend (time, critical, warning, unseen)"
            f" VALUES (?, ({standing}), ({standing}), ({unseen}))",
            (self._run.time, CRITICAL, WARNING),
        )
