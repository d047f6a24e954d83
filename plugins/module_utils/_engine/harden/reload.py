"""Making systemd and the startd read their files again. Every daemon-reload goes through the one gate here."""

from __future__ import annotations

import glob
import signal

from .. import names
from ..repair.pin import send_once
from .session import Session


def has_gpus() -> bool:
    return bool(glob.glob("/dev/nvidia[0-9]*") or glob.glob("/dev/kfd"))


def _runs_containers(session: Session) -> bool:
    census = session.scene.node.census
    return census.layout is None or any(
        cgroup.pids and any(map(names.is_container, cgroup.path.split("/"))) for cgroup in census.cgroups
    )


def reload_systemd(session: Session, defer: bool) -> bool:
    """Reload if that is safe and wanted, and say whether it was."""
    if defer:
        session.notes.append("the daemon-reload was deferred, as requested")
        return False
    if has_gpus() and _runs_containers(session):
        session.notes.append("the daemon-reload was deferred: it could take the GPUs from running containers")
        return False
    session.run("systemctl daemon-reload", "systemctl", "daemon-reload")
    return True


def reconfigure_startd(session: Session) -> None:
    """SIGHUP is a reconfig that needs no authorisation. Running jobs go on."""
    for startd in session.scene.ownership.running(names.STARTD):
        send_once(startd.process, signal.SIGHUP)


def starting_a_unit_can_move_jobs(session: Session) -> bool:
    scene = session.scene
    return not scene.layout.unified and scene.unit.loaded.get("Delegate") != "yes" and session.is_busy
