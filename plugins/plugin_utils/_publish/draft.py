"""A report while it is being made."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from typing import cast

from ...module_utils._engine.base.stored import REPORT_FORMAT, VERSION
from .._base import times
from .._model.exemptions import PoolExemptions
from .._model.parts import HostPart
from .._pool.schedds import PoolAnswer
from .._report import collector, lost
from .._report.earlier import LastReport
from .._report.hosts import settle_status
from .._report.observation import Observation
from .._report.order import Arrival, node_times, time_of_run
from .._report.report_file import PackedHost, Report
from .._report.story import join_runs
from .._report.tally import Tally
from .._report.waivers import in_force, waive
from .._terminal.summary import node_lists
from .lost_nodes import search_for_lost
from .past import Past, add_new_and_resolved, add_what_stands, forget_past
from .request import Request


class Draft:
    def __init__(self, request: Request, last: LastReport, hosts: Iterable[tuple[str, HostPart]]) -> None:
        self._request = request
        self.remarks: list[str] = []
        """For the terminal."""
        self.notices: list[str] = []
        """For the terminal and the page."""
        self.tally = Tally()
        self._jobs = 0
        self._lost_nodes = 0
        self._hosts: dict[str, HostPart] = {}
        """Without their jobs."""
        packed = {}
        for name, host in hosts:
            self._jobs += len(host["jobs"])
            packed[name] = PackedHost.of(host)
            self._hosts[name] = packed[name].without_jobs
        self.node_times = node_times(self._hosts.values())
        self.time = self._time_of_run(last)
        self.report: Report = {
            "format": REPORT_FORMAT,
            "collection_version": VERSION,
            "run_id": secrets.token_hex(8),
            "playbook": request.playbook,
            "check_mode": request.check_mode,
            "generated_at": times.iso(self.time),
            "compared_with": None,
            "inventory": list(request.history.inventory),
            "hosts": packed,
        }
        self._waivers = in_force(request.waivers, datetime.fromtimestamp(self.time, timezone.utc).date())
        self._settle_hosts()
        self._add_progress_and_outcomes()
        self._add_exemptions(last)
        self._add_disagreement()
        self._add_lost_nodes(last)

    @property
    def arrival(self) -> Arrival:
        return Arrival(self.time, is_live=True)

    @property
    def other_inventories(self) -> dict[str, list[str] | None]:
        """By host, in a merged report."""
        return {name: host["seen_by"]["inventory"] for name, host in self._hosts.items() if "seen_by" in host}

    def _time_of_run(self, last: LastReport) -> int:
        """The nodes of a merged report were read at any time before."""
        witnesses = [] if self._request.merged else self.node_times
        last_run = times.epoch(last.report.generated_at) if last.report else None
        run_time = time_of_run(times.now(), witnesses, last_run)
        if run_time.remark:
            self.notices.append(run_time.remark)
        return run_time.time

    def _settle_hosts(self) -> None:
        request = self._request
        for waiver in request.waivers:
            if waiver not in self._waivers:
                self.remarks.append(f"The waiver '{waiver.reason}' expired on {waiver.expires}.")
        runs = request.schedds["runs"] if request.schedds and not request.merged else []
        for run in runs:
            run["has_exit"] = False
        for name, host in self._hosts.items():
            join_runs(name, host, runs)
            if request.check_mode and not request.merged:
                host.pop("parts", None)
            waive(self._waivers, name, host["findings"])
            settle_status(host)

    def _add_progress_and_outcomes(self) -> None:
        if self._request.progress:
            self.report["progress"] = self._request.progress
        if self._request.schedds:
            answer = dict(self._request.schedds)
            del answer["outcomes"]
            self.report["outcomes"] = self._request.schedds["outcomes"]
            self.report["pool"] = cast(PoolAnswer, answer)

    def _add_exemptions(self, last: LastReport) -> None:
        exemptions = PoolExemptions(last.exemptions_seen)
        for name, host in self._hosts.items():
            exemptions.add(name, host.get("exemptions", ()))
        self.report["exemptions_seen"] = exemptions.accounts_seen
        for line in exemptions.mistakes() + exemptions.idle():
            self.notices.append(f"Exemptions: {line}")

    def _add_disagreement(self) -> None:
        self.report["collector"] = None
        if self._request.lists:
            execute_nodes = [name for name, host in self._hosts.items() if host["status"] != "skipped"]
            found = collector.disagreement(self._request.lists, execute_nodes)
            self.report["collector"] = found
            self.notices += collector.in_words(found)

    def _add_lost_nodes(self, last: LastReport) -> None:
        reach = self._request.reach
        if reach is None:
            return
        found = search_for_lost(self._request.folder, last.report, self.time, reach, self._waivers)
        if not found.error:
            self.report["lost"] = list(found.lost)
        if not reach.is_narrowed:
            self._lost_nodes = len(found.unwaived)
        self.notices += lost.in_words(found)

    def finish(self, baseline: Mapping[str, Past], state: Mapping[str, Past]) -> None:
        """New and resolved are against the baseline. What still stands is in the state."""
        self.tally = Tally(self._request.schedds, self._request.progress)
        self.tally.jobs = self._jobs
        self.tally.lost_nodes = self._lost_nodes
        for name, host in self._hosts.items():
            forget_past(host)
            if not self._request.description.explains:
                self._add_past(host, baseline.get(name), state.get(name))
            self.tally.add(name, host)
        if self.tally.last_seen:
            self.report["compared_with"] = times.iso(max(self.tally.last_seen))
        else:
            self.report["compared_with"] = None
        self.report["summary"] = self.tally.as_data()
        self.report["node_lists"] = node_lists(self.tally)

    def _add_past(self, host: HostPart, baseline: Past | None, state: Past | None) -> None:
        observation = Observation.of(self.report, host, self.arrival)
        if baseline and baseline.node.seen_at is not None:
            add_new_and_resolved(observation, baseline)
            self.tally.last_seen.add(baseline.node.seen_at)
        if state:
            add_what_stands(observation, state, self._waivers)
