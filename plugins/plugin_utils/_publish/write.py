"""Makes one run's report from its hosts' parts, and has it stored, recorded and shown."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from statistics import median_low

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import HISTORY
from .._base.staged import replacing
from .._history import intake, turns
from .._history.database import DAMAGE
from .._history.prune import prune
from .._history.spreadsheets import write_spreadsheets
from .._model.parts import HostPart
from .._page.render import render_page
from .._report.earlier import LastReport, last_report, read_report
from .._report.tally import Tally
from .._terminal.commands import Commands, remove_old_limit_files
from .._terminal.lines import Line
from .._terminal.run import Run
from .._terminal.summary import summary
from .draft import Draft
from .past import Past, past_in_report, past_in_state
from .request import Request
from .store import store


def refuse_newer(folder: Path) -> None:
    last_report(folder)
    turns.refuse_newer(folder)


class _Publication:
    """The report is always written. The state can be made anew from the reports, so its faults stop no run."""

    def __init__(self, request: Request, last: LastReport, draft: Draft) -> None:
        self._request = request
        self._last = last
        self._draft = draft
        self._dated: Path | None = None
        self._named_baseline = self._read_named_baseline()

    def _read_named_baseline(self) -> dict[str, Past] | None:
        path = self._request.compare_with
        if path is None or self._request.description.explains:
            return None
        try:
            report = read_report(path)
        except RoostError as error:
            self._draft.remarks.append(f"Not compared: {error}")
            return {}
        if report.playbook.explains:
            self._draft.remarks.append(f"Not compared: {path} is a report of explain, which has no audit.")
            return {}
        return past_in_report(report)

    def _store(self, before: dict[str, Past], state: dict[str, Past]) -> Path:
        if self._dated is None:
            self._draft.finish(before if self._named_baseline is None else self._named_baseline, state)
            self._dated = store(self._request.folder, self._draft.report)
        return self._dated

    def _write_page(self, database: sqlite3.Connection, partial: str | None = None) -> None:
        with replacing(self._request.folder / "report.html") as file:
            file.write(render_page(database, self._draft.time, self._draft.notices, partial))

    def _prune(self, database: sqlite3.Connection) -> list[Path]:
        """An age is measured only up to a time that the nodes' clocks have reached too."""
        age = self._request.history.prune_age
        if not age:
            return []
        if not self._draft.node_times:
            self._draft.remarks.append("Not pruned: no node has told its time, and the controller's may be wrong.")
            return []
        now = min(self._draft.time, median_low(self._draft.node_times))
        return prune(database, self._request.folder, int(now - age))

    def with_state(self) -> None:
        request, draft = self._request, self._draft
        with turns.opened(request.folder) as database:
            draft.notices += intake.catch_up(database, request.folder, self._last.report, draft.time)
            before = state = past_in_state(database, draft.report["hosts"])
            if request.merged:
                draft.notices += intake.take_in_merged(database, request.merged, draft.time)
                state = past_in_state(database, draft.report["hosts"])
            draft.notices += intake.take_in_own(database, self._store(before, state), draft.report, draft.arrival)
            outdated = self._prune(database)
            self._write_page(database)
            write_spreadsheets(database, request.folder, request.history.csv_period)
            try:
                turns.keep(database)
            except sqlite3.Error as error:
                draft.remarks.append(
                    f"{request.folder / HISTORY} could not be updated: {error}. If a program is reading it, close "
                    "that. The report and the page are whole, and the next run catches up."
                )
                return
        for path in outdated:
            path.unlink(missing_ok=True)

    def without_state(self, error: Exception) -> None:
        why = (
            f"The page shows only this run, because {self._request.folder / HISTORY} could not be used: {error}. "
            "If it is damaged, move it away, and the next run makes it anew from the dated reports."
        )
        self._draft.remarks.append(why)
        if self._dated is None and self._named_baseline is None:
            self._draft.remarks.append("Not compared with earlier runs. The CSV files are those of the last run.")
        dated = self._store({}, {})
        with turns.opened(None) as database:
            intake.take_in_own(database, dated, self._draft.report, self._draft.arrival)
            self._write_page(database, partial=why)


def _summary(request: Request, draft: Draft) -> list[Line]:
    remove_old_limit_files(request.folder)
    commands = Commands(request.folder, request.history.inventory, request.repeated_options, draft.other_inventories)
    run = Run(request.description, commands, request.check_mode, request.is_verbose)
    return summary(run, draft.tally, [*draft.remarks, *draft.notices])


def write_report(request: Request, hosts: Iterable[tuple[str, HostPart]]) -> tuple[Tally, list[Line]]:
    """Returns the tally, and the summary for the terminal."""
    folder = request.folder
    last = last_report(folder)
    turns.refuse_newer(folder)
    folder.mkdir(parents=True, exist_ok=True)

    draft = Draft(request, last, hosts)
    if last.damage:
        draft.remarks.append(f"The last report is replaced: {last.damage}")
    publication = _Publication(request, last, draft)
    try:
        publication.with_state()
    except DAMAGE as error:
        publication.without_state(error)
    return draft.tally, _summary(request, draft)
