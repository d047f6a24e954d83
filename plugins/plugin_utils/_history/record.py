"""Adds one run to the pool's state. It changes only what the run has looked at."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from ...module_utils._engine.model.results import CRITICAL, WARNING, JobEntry, PendingStep
from .._base.times import epoch
from .._model.parts import HostPart
from .._model.playbooks import playbook_named
from .._model.state import NamedFinding
from .._pool.outcomes import Outcome
from .._pool.schedds import PoolAnswer, is_about_all_jobs
from .._report.comparison import compare, in_brief, was_compared
from .._report.observation import Observation
from .._report.order import Arrival
from .._report.report_file import Report
from .._report.work import changes_made
from . import effects, exits, findings, job_runs, latest, nodes, repairs, stages, work
from .database import packed, put, value_of
from .losses import Losses, Meter, join_old_hours
from .nodes import AUDIT, WHOLE_AUDIT, NodeRecord


def _why_not_seen(host: HostPart) -> str:
    reasons = list(host.get("failures", ()))
    for unknown in host["unknowns"]:
        reasons.append(f"{unknown['part']}: {unknown['reason']}")
    return "; ".join(dict.fromkeys(reasons)) or "the run did not get to it"


def _job_list(jobs: Sequence[JobEntry]) -> str:
    """What the page searches."""
    lines = []
    for job in jobs:
        schedd = (job["global_id"] or "-").partition("#")[0]
        lines.append(f"{job['id'] or '?'} {job['slot'] or '-'} {schedd} {job['user'] or '?'}\n")
    return "".join(lines)


def _pending(node: NodeRecord, observation: Observation, is_old_report: bool) -> list[PendingStep]:
    if is_old_report and observation.only_predicts and observation.playbook.role_results:
        return node.pending  # Those did not mark what they only predicted.
    pending = [step for step in observation.host.get("pending", ()) if not step.get("predicted")]
    if not observation.saw_node_whole:
        found = {(step["role"], step["step"]) for step in pending}
        pending += [step for step in node.pending if (step["role"], step["step"]) not in found]
    return pending


def add_answer(
    database: sqlite3.Connection, answer: PoolAnswer, outcomes: list[Outcome], time: int, arrival: Arrival
) -> None:
    """The pool's rates give way only to newer rates of the whole pool."""
    for run in answer["runs"]:
        exits.add_schedd_run(database, run, time)
    job_runs.add_runs(database, answer.get("run_ends", ()), latest.pruned_before(database), time)
    said = {"outcomes": outcomes, "pool": {name: part for name, part in answer.items() if name != "run_ends"}}
    has_answer = any(not schedd["error"] for schedd in answer["schedds"])
    if not is_about_all_jobs(answer) or not has_answer:
        latest.say(database, "some jobs", time, arrival, said)
    elif latest.say(database, "all jobs", time, arrival, said):
        asked = latest.recall(database, "some jobs")
        if asked and not arrival.is_before(time, asked["time"]):
            latest.forget(database, "some jobs")


class Recorder:
    def __init__(
        self, database: sqlite3.Connection, report: Report, file: str, arrival: Arrival, keeps_trees: bool
    ) -> None:
        """The process trees of a large pool's jobs stay in its report."""
        self._database = database
        self._report = report
        self._file = file
        self._arrival = arrival
        self._keeps_trees = keeps_trees
        self._time = epoch(report["generated_at"])
        self._playbook = playbook_named(report["playbook"])
        self._horizon = latest.pruned_before(database)
        self._losses = Losses(database)
        self._repairs = 0
        self._changes = 0
        self._waiting: dict[str, str | None] = {}
        self._compared = 0
        self._new: list[NamedFinding] = []
        self._resolved: list[NamedFinding] = []
        about = {"playbook": self._playbook.name, "check_mode": report["check_mode"], "nodes": len(report["hosts"])}
        put(database, "runs", time=self._time, **about, repairs=0, changes=0)
        self._run: int = value_of(database, "SELECT last_insert_rowid()")

    def add(self, name: str, host: HostPart) -> None:
        observation = Observation.of(self._report, host, self._arrival)
        if "seen_at" in host and observation.time < self._horizon:
            return  # A merged report repeats what pruning has taken, and it would count twice.
        if observation.playbook.explains:
            exits.add_explained(self._database, name, observation, self._run)
            return
        self._note_comparison(name, host)
        if "rollout" in host:
            self._waiting[name] = host["rollout"]["waiting"]
        node = nodes.load(self._database, name) or NodeRecord(name)
        if host["status"] == "not_run" and node.status is not None:
            return
        is_latest_look = observation.saw_node and not observation.is_late(node.moments.get(AUDIT))
        self._add_repairs(node, observation, is_latest_look)
        self._add_changes(name, observation)
        self._add_findings(node, observation, is_latest_look)
        self._add_work(node, observation)
        self._add_try(node, observation, is_latest_look)
        if is_latest_look:
            self._add_look(node, observation)
        nodes.save(self._database, node)

    def _note_comparison(self, name: str, host: HostPart) -> None:
        """The page shows what the report says, which may have been compared with another than the state."""
        if was_compared(host):
            self._compared += 1
        for finding in host["findings"]:
            if finding.get("new"):
                self._new.append({**in_brief(finding), "node": name})
        for resolved in host.get("resolved", ()):
            self._resolved.append({**resolved, "node": name})

    def _add_repairs(self, node: NodeRecord, observation: Observation, is_latest_look: bool) -> None:
        made = repairs.add_playbooks(self._database, node.name, observation, self._horizon)
        self._repairs += len(made)
        if is_latest_look:
            made += repairs.add_own(self._database, node, observation)
        ended = [Meter.ended_by(repair, time) for time, repair in made if repair["action"] == "end"]
        found = observation.host["findings"]
        if observation.is_late(node.moments.get(AUDIT)):
            self._losses.add_late(node.name, found, ended, observation.time)
        else:
            self._losses.add_look(node.name, found, ended, observation.time, observation.saw_node_whole, node.seen_at)

    def _add_changes(self, name: str, observation: Observation) -> None:
        for entry in changes_made(observation.host):
            time = observation.time
            began = min(int(observation.host.get("began", time)), time)
            if "seen_at" in entry:
                time = began = epoch(entry["seen_at"])
                if time < self._horizon:
                    continue
            run = {"time": time, "playbook": entry.get("playbook", observation.playbook.name), "node": name}
            if put(self._database, "changes", "IGNORE", **run, change=entry["change"]):
                self._changes += 1
            put(self._database, "changed_nodes", "IGNORE", **run, began=began)

    def _add_findings(self, node: NodeRecord, observation: Observation, is_latest_look: bool) -> None:
        sight = node.sight(observation)
        comparison = compare(findings.known(self._database, node), sight)
        findings.update(self._database, node, comparison, observation)
        work.drop_what_is_gone(node, comparison, sight.scope.audit)
        if observation.saw_node and not is_latest_look:
            findings.backdate(self._database, node.name, observation)
            if not observation.is_late(node.moments.get(WHOLE_AUDIT)):
                findings.add_overlooked(self._database, node, observation)

    def _add_work(self, node: NodeRecord, observation: Observation) -> None:
        playbook = observation.playbook
        work.update_failures(node, observation)
        node.advance_parts(observation)
        if not playbook.changes_nodes or work.is_outdated(node, observation):
            return
        work.add_unrepaired(node, observation)
        work.update_predictions(node, observation)
        if not observation.only_predicts:
            node.advance(playbook.name, observation.moment)

    def _add_try(self, node: NodeRecord, observation: Observation, is_latest_look: bool) -> None:
        """A try that has not reached the node has no clock of the node's."""
        if observation.saw_node and not is_latest_look:
            return
        are_both_looks = observation.saw_node and node.problem is None
        if not are_both_looks and observation.arrival.is_before(observation.time, node.tried_at):
            return
        node.status = observation.status
        node.tried_at = observation.time
        node.problem = None if observation.saw_node else _why_not_seen(observation.host)
        if observation.inventory is not None:
            node.inventory = observation.inventory

    def _add_look(self, node: NodeRecord, observation: Observation) -> None:
        host = observation.host
        node.advance(AUDIT, observation.moment)
        if observation.saw_node_whole:
            node.advance(WHOLE_AUDIT, observation.moment)
        node.seen_at = observation.time
        node.report = self._file
        node.summary = host.get("node")
        node.reason = host.get("reason")
        node.unknowns = host["unknowns"]
        node.pending = _pending(node, observation, is_old_report="run_id" not in self._report)
        node.notes = host.get("notes", [])
        trees = packed(host["jobs"]) if self._keeps_trees else None
        put(self._database, "jobs", node=node.name, listed=_job_list(host["jobs"]), trees=trees)

    def finish(self, adds_to_trend: bool) -> None:
        database, report = self._database, self._report
        counts = (self._repairs, self._changes, self._run)
        database.execute("UPDATE runs SET repairs = ?, changes = ? WHERE id = ?", counts)
        self._losses.save()
        join_old_hours(database, min(self._time, self._arrival.now))
        if self._changes:
            effects.outdate(database, self._time, self._time)
        if report.get("pool"):
            self._add_answer(report["pool"])
        if report.get("progress") and not (report["check_mode"] and self._playbook.changes_nodes):
            stages.add_progress(database, report["progress"], self._waiting, self._time, self._arrival)
        if self._playbook.explains:
            return
        if "run_id" in report:  # The earlier releases compared in another way.
            self._add_comparison()
        if adds_to_trend:
            self._add_to_trend()

    def _add_answer(self, answer: PoolAnswer) -> None:
        time, arrival = self._time, self._arrival
        if "asked_at" in answer:
            time, arrival = epoch(answer["asked_at"]), Arrival(arrival.now)
        add_answer(self._database, answer, self._report.get("outcomes", []), time, arrival)

    def _add_comparison(self) -> None:
        compared_with = self._report["compared_with"]
        said = {
            "playbook": self._playbook.name,
            "compared_with": epoch(compared_with) if compared_with else None,
            "compared": self._compared,
            "new": self._new,
            "resolved": self._resolved,
        }
        latest.say(self._database, "comparison", self._time, self._arrival, said)

    def _add_to_trend(self) -> None:
        """The state is that of the newest run, so a report that comes late adds no point."""
        following = value_of(self._database, "SELECT min(time) FROM trend WHERE time > ?", self._time)
        if following and self._arrival.is_before(self._time, following):
            return
        standing = "SELECT coalesce(sum(count), 0) FROM findings WHERE weight = ?"
        unseen = "SELECT count(*) FROM nodes WHERE status IN ('unknown', 'unreachable', 'not_run')"
        put(
            self._database,
            "trend",
            time=self._time,
            critical=value_of(self._database, standing, CRITICAL),
            warning=value_of(self._database, standing, WARNING),
            unseen=value_of(self._database, unseen),
        )
