"""Notices jobs that hang on one mount, at little cost while none does."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.judge import FEWEST_FAILURES
from ..model.node import HUNG_SECONDS, Process
from ..model.policy import Policy
from ..observe.hung_mounts import Wait, name_mounts, waiting_threads
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.jobs import jobs_with
from ..system import clock
from ..system.clients import System


class HungJobs:
    def __init__(self, system: System) -> None:
        self._system = system
        self._looked_at = -float("inf")
        self._waits: set[Wait] = set()
        self._named_for: set[Wait] = set()
        self.mount_by_slot: dict[str, str] = {}
        """Only mounts that several jobs wait for. A job can have a mount of its own."""

    def _may_have_several_jobs(self, startd: Process) -> bool:
        children = self._system.proc.children(startd.pid)
        return children is None or len(children) >= FEWEST_FAILURES

    def _scan(self, startds: Sequence[Process]) -> set[Wait]:
        if not any(self._may_have_several_jobs(startd) for startd in startds):
            return set()
        waits = self._system.waits
        return set(self._system.deadline.call("the jobs' waits", lambda: waiting_threads(waits, waits.pids_of_users())))

    def _name_mounts(self, lasting: set[Wait]) -> dict[str, str]:
        system = self._system
        observer = Observer(system, Policy(), asks_startd=False)
        jobs = survey(observer, observer.essentials(), for_audit=False).jobs
        by_slot = {}
        for mount in system.deadline.call("the jobs' mounts", lambda: name_mounts(system, list(lasting))):
            slots = [job.starter.slot for job in jobs_with(jobs, mount.pids) if job.starter.slot]
            if len(slots) >= FEWEST_FAILURES:
                by_slot.update(dict.fromkeys(slots, mount.name))
        return by_slot

    def look_again(self, startds: Sequence[Process]) -> bool:
        """Says whether anything has changed."""
        if clock.monotonic() - self._looked_at < HUNG_SECONDS:
            return False
        earlier_waits, earlier_mounts = self._waits, self.mount_by_slot
        self._looked_at = clock.monotonic()
        self._waits = self._scan(startds)
        lasting = self._waits & earlier_waits
        if len(lasting) < FEWEST_FAILURES:
            self.mount_by_slot = {}
        elif lasting != self._named_for:
            self.mount_by_slot = self._name_mounts(lasting)
        self._named_for = lasting
        return self.mount_by_slot != earlier_mounts
