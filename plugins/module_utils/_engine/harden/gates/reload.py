"""The gate for making systemd and logind read their files again."""

from __future__ import annotations

import glob

from ... import names
from ..session import Session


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


def reload_logind(session: Session) -> None:
    """logind skips a line that it does not understand, and owns no job."""
    argv = ("systemctl", "kill", "--kill-who=main", "--signal=HUP", "systemd-logind.service")
    session.run("reload systemd-logind", *argv)


def starting_a_unit_can_move_jobs(session: Session) -> bool:
    scene = session.scene
    return not scene.layout.unified and scene.unit.loaded.get("Delegate") != "yes" and session.is_busy
