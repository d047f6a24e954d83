"""The gate for restarting HTCondor, rebooting and the site's maintenance, which end every job on the node."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...base import names
from ...base.errors import RefusedError, RoostError, UnreadableError
from ...base.text import listed
from ...model.changes import Change
from ...ownership.facts import Facts
from ...rules import pending
from ...rules.known_faults import armed_by_cgroup_v2
from ...system.startd import Startd
from ..run import RoleRun
from .closing import ClosingGate
from .reconfigure import check_files, checked_files, startds_of
from .reload import reload_systemd

_HAS_JOBS = "it has running jobs"


class RestartFailedError(RoostError):
    """The gate let it through, and it went wrong."""


def obstacle(facts: Facts) -> str | None:
    """Why a node must not be restarted even when its slots are empty."""
    ownership = facts.ownership
    schedds = {schedd.process.pid for schedd in ownership.running(names.SCHEDD)}
    local_starters = [starter for starter in ownership.live_starters if starter.slot is None]
    if any("-job-keyword" in starter.options for starter in local_starters):
        return "it runs backfill, which closing does not end: turn ENABLE_BACKFILL off for the rollout"
    if local_starters or schedds.intersection(ownership.ancestor_of.values()):
        return "its own schedd has running jobs"
    stuck = []
    for strays in ownership.strays:
        stuck += [process.pid for process in strays.processes if process.state == "D"]
    if stuck:
        return f"the processes {listed(stuck)} are in D state, and would block a restart"
    return None


def check_next_boot(facts: Facts) -> None:
    if not facts.unified_at_next_boot:
        return
    fault = armed_by_cgroup_v2(facts)
    if fault:
        raise RefusedError(f"after a reboot into cgroup v2, {fault.summary}", fault.remedy)


class RestartGate:
    """Each method returns why it is too early, or None if it went ahead. announce() is called just before the act."""

    def __init__(self, run: RoleRun, closing: ClosingGate) -> None:
        self._run = run
        self._closing = closing

    def _why_not_now(self) -> str | None:
        run = self._run
        if run.ledger.rollout.closed_at is None:
            return "no rollout has closed it"
        if run.ledger.hold:
            return self._closing.closed_by_another(closed_by_us=True)
        if run.ledger.rollout.asked and not startds_of(run):  # The site's tasks have left HTCondor stopped.
            return self._why_not_while_stopped()
        return self._why_not_while_running()

    def _why_not_while_stopped(self) -> str | None:
        facts = self._run.facts
        checked_files(Startd(self._run.condor))
        if facts.is_busy:
            return _HAS_JOBS
        return obstacle(facts)

    def _why_not_while_running(self) -> str | None:
        """The startd is asked before the census is taken, so that a job that slipped in shows in one of them."""
        run = self._run
        closing = self._closing
        closed_by_another = closing.closed_by_another(closed_by_us=True)
        if closed_by_another:
            return closed_by_another
        if not closing.is_closed() or closing.startd_disagrees():
            return "it is open again"
        slots_are_idle = all(slot.activity in ("Idle", "Benchmarking") for slot in closing.slots())
        run.look()
        if not slots_are_idle or run.facts.is_busy:
            return _HAS_JOBS
        in_the_way = obstacle(run.facts)
        if in_the_way:
            return in_the_way
        check_files(run)
        return None

    def _restart(self) -> None:
        try:
            if pending.unit_differs(self._run.facts):
                reload_systemd(self._run, is_proven_empty=True)
            self._run.act(
                Change("restart-condor"), partial(self._run.system.systemd.restart, self._run.facts.unit.name)
            )
        except UnreadableError as error:
            raise RestartFailedError(str(error)) from error

    def restart(self, announce: Callable[[], None]) -> str | None:
        reason = self._why_not_now()
        if not reason:
            announce()
            self._restart()
        return reason

    def allow_maintenance(self, announce: Callable[[], None]) -> str | None:
        """The site's tasks may do anything that a reboot does."""
        reason = self._why_not_now()
        if not reason:
            announce()
        return reason

    def allow_reboot(self, announce: Callable[[], None]) -> str | None:
        """The playbook reboots the node, since it has to wait for it."""
        check_next_boot(self._run.facts)
        return self.allow_maintenance(announce)

    def restart_again(self) -> str | None:
        """After a restart that went wrong. A startd that is down or mute cannot be asked, and may need it most."""
        run = self._run
        if startds_of(run):
            try:
                return self.restart(lambda: None)
            except UnreadableError:
                run.look()
        if run.facts.is_busy:
            return _HAS_JOBS
        checked_files(Startd(run.condor))
        self._restart()
        return None
