"""Makes one run's report from its hosts' parts, and has it stored, recorded and shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import REPORT_FORMAT, VERSION
from .._history import database
from .._model.exemptions import PoolExemptions
from .._model.parts import HostPart
from .._model.playbooks import Playbook, playbook_named
from .._pool.schedds import PoolHistory
from .._report import collector, lost, terminal
from .._report.collector import BothLists
from .._report.comparison import compare
from .._report.earlier import EarlierReport, LastReport, last_report, read_report
from .._report.hosts import settle_status
from .._report.lost import Reach
from .._report.report_file import PackedHost, Report
from .._report.story import join_runs
from .._report.tally import Tally
from .._report.waivers import Waiver, in_force, waive
from .._rollout.progress import Progress
from .lost_nodes import search_for_lost
from .store import store
from .update import HistoryOptions, keep_last_report, update_history


@dataclass(frozen=True)
class Request:
    playbook: str
    folder: Path
    check_mode: bool = False
    waivers: Sequence[Waiver] = ()
    compare_with: Path | None = None
    lists: BothLists | None = None
    reach: Reach | None = None
    schedds: PoolHistory | None = None
    progress: Progress | None = None
    history: HistoryOptions = field(default_factory=HistoryOptions)

    @property
    def description(self) -> Playbook:
        return playbook_named(self.playbook)


def refuse_newer(folder: Path) -> None:
    last_report(folder)
    database.refuse_newer(folder)


def _baseline(request: Request, last: LastReport) -> EarlierReport | None:
    """The report that was named, or else the last one in the folder. explain makes no findings to compare."""
    if request.description.explains:
        return None
    baseline = last.report
    if request.compare_with:
        baseline = read_report(request.compare_with)
    elif last.damage:
        raise RoostError(last.damage)
    if baseline and baseline.playbook.explains:
        return None
    return baseline


class _Draft:
    """A report while it is being made."""

    def __init__(self, request: Request, last: LastReport) -> None:
        self._request = request
        now = datetime.now(timezone.utc)
        self.report: Report = {
            "format": REPORT_FORMAT,
            "collection_version": VERSION,
            "playbook": request.playbook,
            "check_mode": request.check_mode,
            "generated_at": f"{now:%Y-%m-%dT%H:%M:%SZ}",
            "compared_with": None,
            "hosts": {},
        }
        self.tally = Tally(request.schedds, request.progress)
        self.remarks: list[str] = []
        """For the terminal."""
        self.notices: list[str] = []
        """For the terminal and the page."""
        self._exemptions = PoolExemptions(last.exemptions_seen)
        self._execute_nodes: list[str] = []
        self._waivers = in_force(request.waivers, now.date())
        for waiver in request.waivers:
            if waiver not in self._waivers:
                self.remarks.append(f"The waiver '{waiver.reason}' expired on {waiver.expires}.")
        self._baseline = None
        try:
            self._baseline = _baseline(request, last)
        except RoostError as error:
            self.remarks.append(f"Not compared: {error}")
        if self._baseline:
            self.report["compared_with"] = self._baseline.generated_at

    def add_host(self, name: str, host: HostPart) -> None:
        if self._request.schedds:
            self.tally.joined += join_runs(name, host, self._request.schedds["runs"])
        waive(self._waivers, name, host["findings"])
        settle_status(host)
        if self._baseline and name in self._baseline.hosts:
            compare(host, self._baseline.hosts[name])
        self.report["hosts"][name] = PackedHost.of(host)
        self.tally.add(name, host)
        self._exemptions.add(name, host.get("exemptions", ()))
        if host["status"] != "skipped":
            self._execute_nodes.append(name)

    def finish(self) -> None:
        """Once all hosts are in."""
        self._add_progress_and_outcomes()
        self._add_exemptions()
        self._add_disagreement()
        self._add_lost_nodes()
        self.report["summary"] = self.tally.as_data()

    def _add_progress_and_outcomes(self) -> None:
        if self._request.progress:
            self.report["progress"] = self._request.progress
        if self._request.schedds:
            self.report["outcomes"] = self._request.schedds["outcomes"]
            self.report["pool"] = dict(self._request.schedds)
            del self.report["pool"]["outcomes"]

    def _add_exemptions(self) -> None:
        self.report["exemptions_seen"] = self._exemptions.accounts_seen
        for line in self._exemptions.mistakes() + self._exemptions.idle():
            self.notices.append(f"Exemptions: {line}")

    def _add_disagreement(self) -> None:
        self.report["collector"] = None
        if self._request.lists:
            found = collector.disagreement(self._request.lists, self._execute_nodes)
            self.report["collector"] = found
            self.notices += collector.in_words(found)

    def _add_lost_nodes(self) -> None:
        reach = self._request.reach
        if reach is None:
            return
        found = search_for_lost(self._request.folder, reach, self._waivers)
        if not found.error:
            self.report["lost"] = list(found.lost)
        if not reach.is_narrowed:
            self.tally.lost_nodes = len(found.unwaived)
        self.notices += lost.in_words(found)


def _title(request: Request) -> str:
    if request.check_mode:
        return f"roost.htcondor.{request.playbook} (check mode)"
    return f"roost.htcondor.{request.playbook}"


def write_report(request: Request, hosts: Iterable[tuple[str, HostPart]]) -> tuple[Tally, str]:
    """Returns the tally, and the summary for the terminal."""
    folder = request.folder
    last = last_report(folder)
    database.refuse_newer(folder)
    if last.report:
        keep_last_report(folder, last.report)
    folder.mkdir(parents=True, exist_ok=True)

    draft = _Draft(request, last)
    for name, host in hosts:
        draft.add_host(name, host)
    draft.finish()

    dated = store(folder, draft.report)
    complaints = update_history(dated, draft.report, request.history, draft.notices)
    footer = [*draft.remarks, *draft.notices, *complaints]
    footer += [f"Report: {folder}/report.json", f"Page:   {folder}/report.html"]
    return draft.tally, terminal.summary(_title(request), draft.tally, draft.report["compared_with"], footer)
