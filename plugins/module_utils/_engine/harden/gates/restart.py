"""The gate for restarting HTCondor and for rebooting, which end every job on the node."""

from __future__ import annotations

from collections.abc import Callable

from ... import names, pending
from ...attribute import Verdict
from ...errors import RefusedError, RoostError, UnreadableError
from ...rules.base import Scene
from ...rules.known_faults import armed_by_cgroup_v2
from ...text import listed
from ..session import Session
from .closing import ClosingGate
from .reconfigure import check_files, check_files_alone, startds_of
from .reload import reload_systemd


class RestartFailedError(RoostError):
    """The gate let it through, and it went wrong."""


def obstacle(scene: Scene) -> str | None:
    """Why a node must not be restarted even when its slots are empty."""
    ownership = scene.ownership
    schedds = {schedd.process.pid for schedd in ownership.running(names.SCHEDD)}
    local = [starter for starter in ownership.live_starters if starter.slot is None]
    if local or schedds.intersection(ownership.ancestor_of.values()):
        return "its own schedd has running jobs"
    processes = scene.node.census.processes
    stuck = [
        pid for pid, verdict in ownership.verdicts.items() if processes[pid].state == "D" and verdict is not Verdict.JOB
    ]
    return f"the processes {listed(stuck)} are in D state, and would block a restart" if stuck else None


def check_next_boot(scene: Scene) -> None:
    fault = armed_by_cgroup_v2(scene) if scene.unified_at_next_boot else None
    if fault:
        raise RefusedError(f"after a reboot into cgroup v2, {fault.summary}", fault.remedy or "")


class RestartGate:
    """Each method returns why it is too early, or None if it went ahead. announce() is called just before the act."""

    def __init__(self, session: Session, closing: ClosingGate, defer_reload: bool) -> None:
        self._session, self._closing, self._defer_reload = session, closing, defer_reload

    def _why_not_now(self) -> str | None:
        """The startd is asked before the census is taken, so that a job that slipped in shows in one of them."""
        session, closing = self._session, self._closing
        if "closed_at" not in session.ledger.rollout:
            return "no rollout has closed it"
        other = closing.closed_by_another(closed_by_us=True)
        if other or not closing.is_closed() or closing.startd_disagrees():
            return other or "it is open again"
        idle = all(slot.activity in ("Idle", "Benchmarking") for slot in closing.slots())
        session.look()
        reason = "it has running jobs" if not idle or session.is_busy else obstacle(session.scene)
        if not reason:
            check_files(session)
        return reason

    def _restart(self) -> None:
        try:
            if pending.unit_differs(self._session.scene):
                reload_systemd(self._session, self._defer_reload)
            self._session.run("restart HTCondor", "systemctl", "restart", self._session.scene.unit.name)
        except UnreadableError as error:
            raise RestartFailedError(str(error)) from error

    def restart(self, announce: Callable[[], None]) -> str | None:
        reason = self._why_not_now()
        if not reason:
            announce()
            self._restart()
        return reason

    def allow_reboot(self, announce: Callable[[], None]) -> str | None:
        """The playbook reboots the node, since it has to wait for it."""
        check_next_boot(self._session.scene)
        reason = self._why_not_now()
        if not reason:
            announce()
        return reason

    def restart_again(self) -> str | None:
        """After a restart that went wrong. A startd that is down or mute cannot be asked, and may need it most."""
        session = self._session
        if startds_of(session):
            try:
                return self.restart(lambda: None)
            except UnreadableError:
                session.look()
        if session.is_busy:
            return "it has running jobs"
        check_files_alone(session)
        self._restart()
        return None
