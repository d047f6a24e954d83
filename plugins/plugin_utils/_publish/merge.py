"""Joins the reports of several slices or runs into one."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import as_json
from ...module_utils._engine.model.results import JobExit, Repair
from .._base import times
from .._model.parts import ChangeEntry, HostPart
from .._model.playbooks import EXPLAIN, MERGE, Playbook, playbook_named
from .._pool.schedds import JobRun, PoolHistory, is_about_all_jobs
from .._report import report_file
from .._report.earlier import LAST_REPORT, reading
from .._report.observation import Observation
from .._report.order import Arrival, Moment
from .._report.report_file import PackedHost, Report
from .._report.story import keep_schedds_word, unanswered
from .._report.tally import Tally
from .._report.work import changes_made
from .._terminal.lines import Line
from .request import Request
from .write import write_report


@dataclass
class _Node:
    """Its newest result, and what all reports have done or explained there."""

    newest: PackedHost
    moment: Moment
    repairs: dict[tuple[str, str, str], Repair] = field(default_factory=dict)
    changes: dict[tuple[str, str], ChangeEntry] = field(default_factory=dict)
    exits: dict[tuple[int, str | None, str | None], JobExit] = field(default_factory=dict)

    def gives_way_to(self, observation: Observation) -> bool:
        """The newest report that got to the host counts."""
        was_run = self.newest.without_jobs["status"] != "not_run"
        if was_run != (observation.host["status"] != "not_run"):
            return not was_run
        return not observation.is_late(self.moment)

    def add_work(self, host: HostPart) -> None:
        for repair in host.get("repairs", ()):
            seen_at = repair.get("seen_at", host["seen_at"])
            if repair["outcome"] == "done":
                self.repairs[seen_at, repair["key"], repair["action"]] = {**repair, "seen_at": seen_at}
        for entry in changes_made(host):
            seen_at = entry.get("seen_at", host["seen_at"])
            playbook = entry.get("playbook", host["seen_by"]["playbook"])
            self.changes[seen_at, entry["change"]] = {**entry, "seen_at": seen_at, "playbook": playbook}
        for job_exit in host.get("exits", ()):
            end = (times.epoch(job_exit["time"]), job_exit["job"], job_exit.get("slot"))
            self.exits[end] = keep_schedds_word(job_exit, self.exits.get(end, job_exit))

    def merged(self) -> HostPart:
        host = self.newest.unpacked()
        for repair in host.get("repairs", ()):
            self.repairs.pop((repair.get("seen_at", host["seen_at"]), repair["key"], repair["action"]), None)
        for entry in changes_made(host):
            self.changes.pop((entry.get("seen_at", host["seen_at"]), entry["change"]), None)
        if self.repairs:
            host["repairs"] = [*self.repairs.values(), *host.get("repairs", ())]
        if self.changes:
            host["changes"] = [*self.changes.values(), *host.get("changes", ())]
        if self.exits:
            unlisted = max(host.get("exit_count", 0) - len(host.get("exits", ())), 0)
            host["exit_count"] = max(len(self.exits), len(host.get("exits", ())) + unlisted)
            host["exits"] = [self.exits[end] for end in sorted(self.exits, key=lambda end: end[0])]
            host.pop("unlisted_exits", None)  # Another report may list them.
        return host


def _paths(patterns: Sequence[str]) -> list[Path]:
    """A slice that is missing would read as a smaller pool."""
    if not patterns:
        raise RoostError("roost_merge_reports names no report")
    paths = []
    for pattern in patterns:
        found = [pattern]
        if not Path(pattern).exists():
            found = sorted(glob.glob(pattern))
        if not found:
            raise RoostError(f"roost_merge_reports: nothing matches {pattern}")
        for name in found:
            path = Path(name)
            paths.append(path / LAST_REPORT if path.is_dir() else path)
    return paths


def _is_whole(packed: PackedHost) -> bool:
    host = packed.without_jobs
    has_lists = isinstance(packed.jobs, bytes) and isinstance(host.get("unknowns"), list)
    return has_lists and "status" in host and all("key" in finding for finding in host["findings"])


def _worth(answer: PoolHistory) -> tuple[bool, bool, str]:
    """Each slice has asked the schedds the same, so their answers are not added up."""
    return is_about_all_jobs(answer), not unanswered(answer), answer["asked_at"]


def _identity(run: JobRun) -> tuple[str, ...]:
    return run["schedd"], run["job"], run["node"], run["started"]


class _Merger:
    def __init__(self) -> None:
        self._arrival = Arrival(times.now())
        self._nodes: dict[str, _Node] = {}
        self._runs_with_exit: set[tuple[str, ...]] = set()
        self.playbooks: set[Playbook] = set()
        self.times: dict[Path, int] = {}
        self.schedds: PoolHistory | None = None

    def add(self, path: Path) -> None:
        report = report_file.read(path)
        for name, packed in report["hosts"].items():
            if not _is_whole(packed):
                raise RoostError(f"{path} is not a report of roost.htcondor: the part of {as_json(name)} is misshapen")
        self.times[path] = times.epoch(report["generated_at"])
        self.playbooks.add(playbook_named(report["playbook"]))
        for name, host in report_file.hosts_of(report):
            self._add_host(report, name, host)
        if report.get("pool"):
            told = {"asked_at": times.iso(self.times[path]), **report["pool"], "outcomes": report.get("outcomes", [])}
            self._add_answer(cast(PoolHistory, told))

    def _add_answer(self, answer: PoolHistory) -> None:
        self._runs_with_exit.update(_identity(run) for run in answer["runs"] if run.get("has_exit"))
        if self.schedds is None or _worth(answer) >= _worth(self.schedds):
            self.schedds = answer
        for run in self.schedds["runs"]:
            run["has_exit"] = _identity(run) in self._runs_with_exit

    def _add_host(self, report: Report, name: str, host: HostPart) -> None:
        observation = Observation.of(report, host, self._arrival)
        host["seen_at"] = times.iso(observation.time)
        host["seen_by"] = {
            "playbook": observation.playbook.name,
            "check_mode": observation.check_mode,
            "inventory": observation.inventory,
        }
        node = self._nodes.get(name)
        if node is None:
            node = self._nodes[name] = _Node(PackedHost.of(host), observation.moment)
        elif node.gives_way_to(observation):
            node.newest = PackedHost.of(host)
            node.moment = observation.moment.following(node.moment)
        node.add_work(host)

    def hosts(self) -> Iterator[tuple[str, HostPart]]:
        """Oldest first. Each is let go as it is handed on."""
        for name in sorted(self._nodes, key=lambda name: self._nodes[name].moment.time):
            yield name, self._nodes.pop(name).merged()


def merge_reports(request: Request, patterns: Sequence[str]) -> tuple[Tally, list[Line]]:
    """Returns the tally, and the summary for the terminal."""
    merger = _Merger()
    for path in _paths(patterns):
        with reading(path):
            merger.add(path)
    merged = MERGE
    if any(playbook.explains for playbook in merger.playbooks):
        merged = EXPLAIN
    if merged.explains and len(merger.playbooks) > 1:
        raise RoostError("roost_merge_reports: a report of explain has no audit, so merge it only with others like it")
    oldest_first = sorted(merger.times, key=lambda path: merger.times[path])
    request = replace(request, playbook=merged.name, merged=oldest_first, schedds=merger.schedds)
    return write_report(request, merger.hosts())
