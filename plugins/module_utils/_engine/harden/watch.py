"""The role watch: the command roost, its timer, and the startd's cron job that publishes the result."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence

from .. import condor_files, names
from ..condor_files import HEADER, WATCH_FILE
from ..edits import Edit, OwnFile
from ..errors import RoostError, UnreadableError
from ..names import WATCH_SERVICE, WATCH_TIMER
from ..observe import systemd
from ..pending import Pending
from ..rules.base import Hit
from ..rules.managed import setting_overridden
from ..text import decode, encode
from ..watch import classad, zipapp
from ..watch import settings as stored
from ..watch.metrics import metrics_path
from ..watch.settings import Settings
from .gates.reconfigure import reconfigure_or_report
from .gates.reload import reload_systemd
from .session import Session
from .units import FOLDER, unit_file, wanted_by

ROLE = "watch"
COMMAND = "/usr/local/bin/roost"
PUBLISHER = "/usr/local/lib/roost/publish"
_JOB_LIST, _JOB = "STARTD_CRON_JOBLIST", "ROOST"


def _command(session: Session) -> OwnFile:
    recorded = (edit for edit in session.workspace.recorded(ROLE) if isinstance(edit, OwnFile) and edit.path == COMMAND)
    installed = next((encode(edit.content or "") for edit in recorded), None)
    return OwnFile(COMMAND, decode(zipapp.build(installed)), 0o755)


def _timer(settings: Settings) -> list[Edit]:
    # Through a shell, the command keeps the SELinux domain of an ordinary service.
    service = f"""[Unit]
Description=Check HTCondor's jobs, orphans and cgroups
After=condor.service

[Service]
Type=oneshot
ExecStart=/bin/sh -c 'exec {COMMAND} tick'
ExecStopPost=/bin/sh -c 'test "$$SERVICE_RESULT" = success || rm -f {classad.PATH}'
TimeoutStartSec={settings.longest_run}
TimeoutStopSec=10
"""
    spread = settings.interval // 5
    timer = f"""[Unit]
Description=Check HTCondor's jobs, orphans and cgroups regularly

[Timer]
OnActiveSec=1
OnUnitInactiveSec={settings.interval - spread // 2}
RandomizedDelaySec={spread}
AccuracySec=1
"""
    return [unit_file(WATCH_SERVICE, service), unit_file(WATCH_TIMER, timer), wanted_by("timers.target", WATCH_TIMER)]


def _publisher() -> OwnFile:
    """The startd keeps an attribute until it is given anew, so a missing result must be said too."""
    unchecked = classad.render_classad(classad.UNCHECKED, 0, 0)
    return OwnFile(
        PUBLISHER, f"#!/bin/sh\n{HEADER}cat {classad.PATH} 2>/dev/null || cat <<'END'\n{unchecked}END\n", 0o755
    )


def _cron_job(settings: Settings) -> str:
    job = {"EXECUTABLE": PUBLISHER, "MODE": "Periodic", "PERIOD": f"{min(60, settings.interval // 2)}s", "KILL": "true"}
    named = {f"STARTD_CRON_{_JOB}_{name}": value for name, value in job.items()}
    return condor_files.render({_JOB_LIST: f"$({_JOB_LIST}) {_JOB}", **named})


def _startd_has_job(session: Session) -> bool | None:
    """None if there is no startd to ask."""
    if not session.scene.ownership.running(names.STARTD):
        return None
    try:
        address = session.condor.startd_address(session.scene.config)
        return session.condor.ask_startd(address, _JOB_LIST).lists(_JOB)
    except UnreadableError:
        return None


def _tell_startd(session: Session, wanted: bool) -> None:
    changed = any(os.path.basename(change.path) == WATCH_FILE for change in session.changes)
    if wanted and not (changed and session.check_mode):
        job_list = session.condor.read_config([_JOB_LIST]).views[0].settings
        winner = job_list.get(f"STARTD.{_JOB_LIST}") or job_list.get(_JOB_LIST)
        if winner is None or not winner.lists(_JOB):
            summary = f"{_JOB} is not in {winner or _JOB_LIST}, so the startd publishes no result"
            remedy = f"Add {_JOB} to the site's list, or begin that with $({_JOB_LIST})."
            session.find(setting_overridden, [Hit(summary, _JOB_LIST, remedy=remedy)])
            return
    has_job = _startd_has_job(session)
    if changed or has_job not in (None, wanted):
        reconfigure_or_report(session, predicted=changed)


def _run_timer(session: Session, was_running: bool, defer_reload: bool) -> None:
    """systemd reads a unit that it has not loaded by itself. Only a changed one needs a reload."""
    changed = any(os.path.dirname(change.path) == FOLDER for change in session.changes)
    units = systemd.show(session.deadline, ("NeedDaemonReload",), WATCH_TIMER, WATCH_SERVICE)
    outdated = (changed and was_running) or any(unit["NeedDaemonReload"] == "yes" for unit in units)
    if outdated and not reload_systemd(session, defer_reload):
        session.pending.append(Pending(ROLE, "reload", f"systemd has not loaded the new {WATCH_TIMER} yet"))
    if not was_running:
        session.run(f"start {WATCH_TIMER}", "systemctl", "start", WATCH_TIMER)


def _is_timer_running(session: Session) -> bool:
    return systemd.show(session.deadline, ("ActiveState",), WATCH_TIMER)[0]["ActiveState"] == "active"


def _stop_timer(session: Session) -> None:
    if _is_timer_running(session):
        session.run(f"stop {WATCH_TIMER}", "systemctl", "stop", WATCH_TIMER, WATCH_SERVICE)
    if not session.check_mode:
        session.deadline.command("systemctl", "reset-failed", WATCH_SERVICE)
        shutil.rmtree(classad.FOLDER, ignore_errors=True)


def _withdraw_metrics(session: Session, kept: str | None) -> None:
    """A file that nothing renews would be scraped for ever."""
    with contextlib.suppress(RoostError, FileNotFoundError):
        path = metrics_path(Settings.load())
        if path != kept and not session.check_mode:
            os.unlink(path)


def harden(session: Session, settings: Settings, publish: bool, render_only: bool, defer_reload: bool) -> None:
    scene = session.scene
    session.deadline.call(stored.PATH, stored.refuse_newer)
    wanted: list[Edit] = [_command(session), OwnFile(stored.PATH, settings.to_text())]
    if not scene.layout.unified and scene.unit.loaded.get("Delegate") != "yes":
        reason = "no timer, because on cgroup v1 without delegation each of its runs could move the jobs"
        session.refuse(reason, "Apply the role systemd_delegation first.")
        _stop_timer(session)
        session.converge(wanted)
        return
    wanted += [*_timer(settings), *([_publisher()] if publish else [])]
    if render_only:
        session.rendered[WATCH_FILE] = _cron_job(settings) if publish else None
    elif publish:
        wanted.append(OwnFile(f"{condor_files.folder_of(scene.config)}/{WATCH_FILE}", _cron_job(settings)))
    was_running = _is_timer_running(session)
    if session.workspace.recorded(ROLE):
        _withdraw_metrics(session, metrics_path(settings))
    session.converge(wanted)
    _run_timer(session, was_running, defer_reload)
    if not render_only:
        _tell_startd(session, publish)


def restore(session: Session, edits: Sequence[Edit], defer_reload: bool) -> None:
    if session.workspace.recorded(ROLE) == list(edits):
        # An earlier revert may have been refused its reconfig. A file that someone else has put there still counts.
        files = session.scene.config.files if session.scene.node.config else None
        if files is not None and not any(path.endswith(WATCH_FILE) for path in files):
            _tell_startd(session, wanted=False)
        return
    keeps_timer = any(edit.path.endswith(WATCH_TIMER) for edit in edits)
    if not keeps_timer:
        _stop_timer(session)
        _withdraw_metrics(session, None)
    session.converge(edits)
    if keeps_timer:
        _run_timer(session, _is_timer_running(session), defer_reload)
    if session.scene.node.config:
        _tell_startd(session, any(edit.path.endswith(WATCH_FILE) for edit in edits))
    elif session.scene.ownership.running(names.STARTD):
        reconfigure_or_report(session)
