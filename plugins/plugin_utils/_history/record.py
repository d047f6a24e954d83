"""Adds one run to the pool's state. A run says nothing about the nodes that it did not see."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ...module_utils._engine.model.results import CRITICAL, WARNING, Finding, cpu_seconds_by_user
from .._model.parts import HostPart
from .._report.earlier import rules_that_could_not_look
from .database import DAY, packed

_OF_EXPLAIN = ("status", "unknowns", "sources", "patterns", "notes")
_SPREAD_DAYS = 400


def epoch(iso: str) -> int:
    return int(datetime.fromisoformat(iso.replace("Z", "+00:00")).timestamp())


class Run(NamedTuple):
    report: str
    """The name of its file."""
    time: int
    playbook: str
    check_mode: bool
    size: int
    keeps_jobs: bool
    """The process trees of a large pool's jobs stay in its report."""


def _by_day(start: float, end: float, seconds: float) -> Iterator[tuple[int, float]]:
    """Spread evenly, since nothing says when in between the CPU was used."""
    start = min(max(start, end - _SPREAD_DAYS * DAY), end - 1)
    for day in range(int(start // DAY), int((end - 1) // DAY) + 1):
        yield day * DAY, seconds * (min(end, (day + 1) * DAY) - max(start, day * DAY)) / (end - start)


class Recorder:
    def __init__(self, database: sqlite3.Connection, run: Run) -> None:
        self._sql, self._database, self._run = database.execute, database, run
        self._counts: Counter[str] = Counter()
        self._losses: dict[tuple[int, str], float] = defaultdict(float)

    def add(self, name: str, host: HostPart) -> None:
        time = epoch(host["seen_at"]) if "seen_at" in host else self._run.time
        self._counts["nodes"] += 1
        if self._run.playbook == "explain":
            self._add_exits(name, host, time)
            return
        self._sql("INSERT OR IGNORE INTO nodes (name, tried_at) VALUES (?, 0)", (name,))
        (tried_at,) = self._sql("SELECT tried_at FROM nodes WHERE name = ?", (name,)).fetchone()
        self._add_work(name, host, time)
        if time < tried_at:
            self._backdate(name, host["findings"], time)
        elif host["status"] != "not_run" or not tried_at:
            self._add_result(name, host, time)

    def _add_exits(self, name: str, host: HostPart, time: int) -> None:
        if host["status"] not in ("skipped", "not_run"):
            explained = {"time": time, **{part: host.get(part) for part in _OF_EXPLAIN}}
            self._sql("INSERT OR IGNORE INTO nodes (name, tried_at) VALUES (?, 0)", (name,))
            self._sql("UPDATE nodes SET explained = ? WHERE name = ?", (packed(explained), name))
        for one in host.get("exits", ()):
            row = (epoch(one["time"]), name, one["job"] or f"pid {one['pid']}", one["cause"], json.dumps(one))
            self._sql("INSERT OR REPLACE INTO exits VALUES (?, ?, ?, ?, ?)", row)

    def _add_work(self, name: str, host: HostPart, time: int) -> None:
        for one in (one for one in host.get("repairs", ()) if one["outcome"] == "done"):
            self._counts["repairs"] += 1
            about = (one.get("user"), one.get("job"), one.get("cpu_seconds"), one["summary"], one.get("proof"))
            self._sql(
                "INSERT OR IGNORE INTO repairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (time, name, one["key"], one["action"], *about),
            )
            if one["action"] == "end":
                self._add_loss(
                    name,
                    one["key"],
                    {one.get("user") or "": one.get("cpu_seconds", 0)},
                    time,
                    one.get("age_seconds", 0),
                )
        made = [one["change"] for one in host.get("changes", ()) if one["made"]]
        for change in made + (host["rollout"]["steps"] if "rollout" in host else []):
            self._counts["changes"] += 1
            self._sql("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?)", (time, name, self._run.playbook, change))
        for finding in (one for one in host["findings"] if one["rule"] == "orphan-process"):
            age = finding["evidence"].get("age_seconds", 0)
            self._add_loss(name, finding["key"], cpu_seconds_by_user([finding]), time, age)

    def _add_loss(self, name: str, key: str, by_account: Mapping[str, float], time: int, age: float) -> None:
        """An orphan's CPU time is its total so far, so only what it has added since it was last seen is new."""
        for account, total in by_account.items():
            whose = (name, key, account)
            last = self._sql("SELECT cpu_seconds, seen_at FROM orphans WHERE (node, key, account) = (?, ?, ?)", whose)
            counted, since = last.fetchone() or (0, time - age)
            for day, part in _by_day(since, time, total - counted) if total > counted else ():
                self._losses[day, account] += part
            self._sql(
                "INSERT OR REPLACE INTO orphans VALUES (?, ?, ?, ?, ?)", (*whose, max(total, counted), max(time, since))
            )

    def _backdate(self, name: str, findings: list[Finding], time: int) -> None:
        """A report that comes late can only show that a finding is older than was known."""
        for finding in findings:
            self._sql(
                "UPDATE findings SET since = min(since, ?3) WHERE node = ?1 AND key = ?2 AND resolved_at IS NULL"
                " AND NOT EXISTS (SELECT 1 FROM findings WHERE node = ?1 AND key = ?2 AND resolved_at > ?3)",
                (name, finding["key"], time),
            )

    def _add_findings(self, name: str, host: HostPart, time: int) -> None:
        """One is resolved only on a node that is seen whole, by a rule that could look."""
        query = "SELECT key, rule, severity, rowid FROM findings WHERE node = ? AND resolved_at IS NULL"
        unseen = rules_that_could_not_look(host)
        standing, unsettled = {}, set()
        for key, rule, severity, row in self._sql(query, (name,)):
            standing[key] = (severity, row)
            if host["unknowns"] or rule in unseen:
                unsettled.add(key)
        for finding in {finding["key"]: finding for finding in host["findings"]}.values():
            severity = "waived" if finding.get("waiver") else finding["severity"]
            earlier, row = standing.pop(finding["key"], (severity, None))
            if row is None:
                self._sql(
                    "INSERT INTO findings VALUES (?, ?, ?, ?, ?, NULL)",
                    (name, finding["key"], finding["rule"], severity, time),
                )
            elif earlier != severity:
                self._sql("UPDATE findings SET severity = ? WHERE rowid = ?", (severity, row))
        for key in standing.keys() - unsettled:
            self._sql("UPDATE findings SET resolved_at = ? WHERE rowid = ?", (time, standing[key][1]))

    def _add_result(self, name: str, host: HostPart, time: int) -> None:
        was_seen = host["status"] in ("clean", "findings", "skipped") or "node" in host or bool(host["findings"])
        reasons = [*host.get("failures", ()), *(f"{one['part']}: {one['reason']}" for one in host["unknowns"])]
        problem = None if was_seen else "; ".join(reasons) or "the run did not get to it"
        self._sql(
            "UPDATE nodes SET status = ?, tried_at = ?, problem = ? WHERE name = ?",
            (host["status"], time, problem, name),
        )
        if not was_seen:
            return
        self._add_findings(name, host, time)
        jobs = host["jobs"]
        job_list = "".join(f"{job['id'] or '?'} {job['slot'] or '-'} {job['user'] or '?'}\n" for job in jobs)
        result = {part: value for part, value in host.items() if part != "jobs"}
        self._sql(
            "UPDATE nodes SET seen_at = ?, report = ?, result = ?, job_list = ?, jobs = ? WHERE name = ?",
            (time, self._run.report, packed(result), job_list, packed(jobs) if self._run.keeps_jobs else None, name),
        )

    def finish(self, about_pool: Mapping[str, Any]) -> None:
        run, counts = self._run, self._counts
        figures = (counts["nodes"], counts["repairs"], counts["changes"], packed(about_pool) if about_pool else None)
        self._sql(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (run.time, run.playbook, run.size, run.check_mode, *figures),
        )
        self._database.executemany(
            "INSERT INTO losses VALUES (?, ?, ?)"
            " ON CONFLICT (day, account) DO UPDATE SET cpu_seconds = cpu_seconds + ?3",
            [(*key, seconds) for key, seconds in self._losses.items()],
        )
        if run.playbook != "explain" and not self._sql("SELECT 1 FROM trend WHERE time > ?", (run.time,)).fetchone():
            standing = "SELECT count(*) FROM findings WHERE resolved_at IS NULL AND severity = ?"
            unseen = "SELECT count(*) FROM nodes WHERE status IN ('unknown', 'unreachable', 'not_run')"
            self._sql(
                f"INSERT OR REPLACE INTO trend VALUES (?, ({standing}), ({standing}), ({unseen}))",
                (run.time, CRITICAL, WARNING),
            )
