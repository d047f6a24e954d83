"""The gate for the watch's timer, and for the startd's cron job that publishes its result."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from posixpath import basename, dirname

from ...base import names
from ...base.errors import RoostError, UnreadableError
from ...base.names import CRON_JOB, CRON_JOB_LIST, WATCH_SERVICE, WATCH_TIMER
from ...base.stored import WATCH
from ...command import classad
from ...command.metrics import metrics_path
from ...command.options import WatchOptions, refuse_newer
from ...model.changes import Change
from ...model.condor_files import WATCH_FILE
from ...model.edits import Edit, OwnFile
from ...model.remedies import by_hand
from ...model.unit_settings import UNIT_FOLDER
from ...rules.base import Hit
from ...rules.managed import setting_overridden
from ...rules.pending import not_loaded
from ...system.files import Files
from ..run import RoleRun
from .reconfigure import reconfigure_or_report
from .reload import reload_or_report


def _withdraw_metrics(files: Files, kept: Sequence[Edit]) -> None:
    """Remove the file of metrics, unless the kept options name it too. One that nothing renews is scraped for ever."""
    with contextlib.suppress(RoostError):
        path = metrics_path(files, WatchOptions.load(files))
        for edit in kept:
            if not isinstance(edit, OwnFile) or edit.path != WATCH:
                continue
            if metrics_path(files, WatchOptions.from_text(edit.content or "")) == path:
                return
        files.remove(path)


def _stop_timer(run: RoleRun, edits: Sequence[Edit], was_running: bool) -> None:
    systemd = run.system.systemd
    files = run.system.files
    if was_running:
        run.act(Change("stop-unit", WATCH_TIMER), partial(systemd.stop, WATCH_TIMER, WATCH_SERVICE))
    if run.recorded and not run.check_mode:
        _withdraw_metrics(files, kept=())
        systemd.forget_failure(WATCH_SERVICE)
        files.remove_folder(classad.FOLDER)
        files.remove(classad.STARTDS_COPY)
    run.converge(edits)


def _start_timer(run: RoleRun, edits: Sequence[Edit], was_running: bool, units: Sequence[Mapping[str, str]]) -> None:
    systemd = run.system.systemd
    if run.recorded and not run.check_mode:
        _withdraw_metrics(run.system.files, kept=edits)
    run.converge(edits)
    # systemd reads a new unit by itself. Only one that it has loaded needs a reload after a change.
    changed = any(dirname(change.path) == UNIT_FOLDER for change in run.workspace.changes)
    if changed:
        units = systemd.show(("NeedDaemonReload",), WATCH_TIMER, WATCH_SERVICE)
    if (changed and was_running) or any(unit["NeedDaemonReload"] == "yes" for unit in units):
        reload_or_report(run, not_loaded(WATCH_TIMER))
    if not was_running:
        run.act(Change("start-unit", WATCH_TIMER), partial(systemd.start, WATCH_TIMER))


def set_timer(run: RoleRun, edits: Sequence[Edit]) -> None:
    if edits:
        refuse_newer(run.system.read_file(WATCH))
    timer, service = run.system.systemd.show(("ActiveState", "NeedDaemonReload"), WATCH_TIMER, WATCH_SERVICE)
    was_running = timer["ActiveState"] == "active"
    if any(edit.path.endswith(WATCH_TIMER) for edit in edits):
        _start_timer(run, edits, was_running, (timer, service))
    else:
        _stop_timer(run, edits, was_running)


def _startd_has_job(run: RoleRun) -> bool | None:
    """None if there is no startd to ask."""
    with contextlib.suppress(UnreadableError):
        if run.facts.node.config and run.facts.ownership.running(names.STARTD):
            return run.condor.ask_startd(run.condor.startd_address(run.facts.config), CRON_JOB_LIST).lists(CRON_JOB)
    return None


def set_cron_job(run: RoleRun, wanted: bool) -> None:
    changed = any(basename(change.path) == WATCH_FILE for change in run.workspace.changes)
    if wanted and run.facts.node.config and not (changed and run.check_mode):
        settings = run.condor.read_config([CRON_JOB_LIST]).views[0].settings
        winner = settings.get(f"STARTD.{CRON_JOB_LIST}") or settings.get(CRON_JOB_LIST)
        if winner is None or not winner.lists(CRON_JOB):
            summary = f"{CRON_JOB} is not in {winner or CRON_JOB_LIST}, so the startd publishes no result"
            remedy = by_hand(f"Add {CRON_JOB} to the site's list, or begin that with $({CRON_JOB_LIST}).")
            run.report.find(setting_overridden, Hit(summary, CRON_JOB_LIST, remedy=remedy))
            return
    if changed or _startd_has_job(run) not in (None, wanted):
        reconfigure_or_report(run, predicted=changed)
