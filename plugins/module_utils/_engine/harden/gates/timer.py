"""The gate for the watch's timer and its guard."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from posixpath import basename

from ...base.errors import RoostError, UnreadableError
from ...base.names import GUARD_SERVICE, WATCH_SERVICE, WATCH_TIMER
from ...base.stored import COMMAND, WATCH
from ...model.changes import Change
from ...model.edits import Edit, OwnFile
from ...model.unit_settings import UNIT_FOLDER
from ...rules.pending import not_loaded
from ...system.files import Files
from ...watch import classad
from ...watch.metrics import metrics_path
from ...watch.options import WatchOptions, refuse_newer
from ..run import RoleRun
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
    changed = any(basename(change.path) in (WATCH_TIMER, WATCH_SERVICE) for change in run.workspace.changes)
    if changed:
        units = systemd.show(("NeedDaemonReload",), WATCH_TIMER, WATCH_SERVICE)
    if (changed and was_running) or any(unit["NeedDaemonReload"] == "yes" for unit in units):
        reload_or_report(run, not_loaded(WATCH_TIMER))
    if not was_running:
        run.act(Change("start-unit", WATCH_TIMER), partial(systemd.start, WATCH_TIMER))


def _stop_guard(run: RoleRun) -> None:
    run.system.systemd.stop(GUARD_SERVICE)
    run.system.systemd.forget_failure(GUARD_SERVICE)


def _start_guard(run: RoleRun) -> None:
    (guard,) = run.system.systemd.show(("NeedDaemonReload",), GUARD_SERVICE)
    if guard["NeedDaemonReload"] == "yes":
        reload_or_report(run, not_loaded(GUARD_SERVICE))
    run.act(Change("start-unit", GUARD_SERVICE), partial(run.system.systemd.start, GUARD_SERVICE))


def _changes_the_guard(run: RoleRun, edits: Sequence[Edit]) -> bool:
    its_files = (COMMAND, WATCH, f"{UNIT_FOLDER}/{GUARD_SERVICE}")
    return any(change.path in its_files for change in run.workspace.plan(run.role, edits).changes)


def set_timer(run: RoleRun, edits: Sequence[Edit]) -> None:
    if edits:
        refuse_newer(run.system.read_file(WATCH))
    units = (WATCH_TIMER, WATCH_SERVICE, GUARD_SERVICE)
    timer, service, guard = run.system.systemd.show(("ActiveState", "NeedDaemonReload"), *units)
    guard_runs = guard["ActiveState"] == "active"
    # It is stopped first, so that a run which is cut short leaves no old guard beside new files.
    if guard["ActiveState"] != "inactive" and _changes_the_guard(run, edits):
        run.act(Change("stop-unit", GUARD_SERVICE), partial(_stop_guard, run))
        guard_runs = False
    was_running = timer["ActiveState"] == "active"
    if any(edit.path.endswith(WATCH_TIMER) for edit in edits):
        _start_timer(run, edits, was_running, (timer, service))
    else:
        _stop_timer(run, edits, was_running)
    if not guard_runs and any(edit.path.endswith(GUARD_SERVICE) for edit in edits):
        _start_guard(run)


def renew_results(run: RoleRun) -> None:
    """So that the metrics and the machine's ad show a change at once."""
    if run.check_mode or not run.system.files.exists(f"{UNIT_FOLDER}/{WATCH_TIMER}"):
        return
    with contextlib.suppress(UnreadableError):
        (timer,) = run.system.systemd.show(("ActiveState",), WATCH_TIMER)
        if timer["ActiveState"] == "active":
            run.system.systemd.start_soon(WATCH_SERVICE)
