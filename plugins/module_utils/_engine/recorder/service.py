"""The recorder's main loop. It sleeps until the kernel hands over a death."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from ..base import names
from ..base.errors import RoostError, UnreadableError
from ..base.stored import RECORDER_OBJECT
from ..base.text import encode
from ..model.signal_record import Death, Dropped, Entry, Party, Started, Stopped
from ..system import clock, daemon
from ..system.docker_socket import container_name
from ..system.files import Files
from ..system.libbpf import Bpf
from ..system.trial_signals import kill_a_child
from . import notes
from .record import Record, refuse_newer

CANNOT_RUN = 78
"""With this exit status, systemd does not start the service again."""
_BUSY_PAUSE = 1
_IDLE_PAUSE = 30
_FORGET_DROPS_AFTER = 60
_JOBS_CONTAINER = re.compile(r"HTCJob[0-9]+_[0-9]+_.*_PID([0-9]+)")


def _deaths(bpf: Bpf) -> list[Death]:
    """Of any process on the node."""
    booted = clock.booted()
    return [notes.death_in(raw, booted) for raw in bpf.take()]


class Recorder:
    def __init__(self, bpf: Bpf, name_of_container: Callable[[str], str | None]) -> None:
        self._bpf = bpf
        self._name_of_container = lru_cache(maxsize=1024)(name_of_container)
        self._told: dict[tuple[bytes, int], Dropped] = {}
        """By job and by the time of its first drop, the count that is in the record."""

    @property
    def is_counting(self) -> bool:
        return bool(self._told)

    def _with_container(self, party: Party) -> Party:
        """Docker forgets a container soon after its end, and only its name leads to the job."""
        container_id = names.container_id(party.cgroup)
        if container_id is None or party.is_of_a_job:
            return party
        name = self._name_of_container(container_id)
        match = _JOBS_CONTAINER.fullmatch(name or "")
        if match:
            party = party._replace(starter=int(match[1]))
        return party._replace(container=name or container_id[:12])

    def _deaths_in_jobs(self) -> list[Entry]:
        found: list[Entry] = []
        for death in _deaths(self._bpf):
            victim = self._with_container(death.victim)
            if victim.is_of_a_job:
                sender = death.sender and self._with_container(death.sender)
                found.append(death._replace(victim=victim, sender=sender))
        return found

    def _new_drops(self) -> list[Entry]:
        booted = clock.booted()
        found: list[Entry] = []
        told = {}
        for job, raw in self._bpf.entries(notes.DROPS, notes.JOB_SIZE, notes.DROPS_SIZE):
            first, so_far = notes.drops_in(raw, booted)
            earlier = self._told.get((job, first), Dropped(so_far.since, so_far.since, 0))
            if so_far.deaths == earlier.deaths and so_far.time < clock.now() - _FORGET_DROPS_AFTER:
                self._bpf.delete(notes.DROPS, job)
                continue
            told[job, first] = so_far
            if so_far.victim and so_far.deaths > earlier.deaths:
                victim = self._with_container(so_far.victim)
                if victim.is_of_a_job:
                    found.append(Dropped(so_far.time, earlier.time, so_far.deaths - earlier.deaths, so_far.run, victim))
        self._told = told
        return found

    def news(self) -> list[Entry]:
        return self._deaths_in_jobs() + self._new_drops()


def load_and_prove(program: bytes) -> Bpf:
    """The program stays in the kernel until this process ends."""
    bpf = Bpf(program, notes.PROGRAMS, notes.DEATHS)
    sender, victim = kill_a_child()
    for death in _deaths(bpf):
        if death.victim.pid == victim and death.sender and death.sender.pid == sender and death.how == "process":
            return bpf
    raise UnreadableError("it did not name the sender of a trial signal")


def _serve(files: Files) -> None:
    stop = daemon.StopRequest()
    refuse_newer(files)
    bpf = load_and_prove(encode(files.read(RECORDER_OBJECT) or ""))
    recorder = Recorder(bpf, container_name)
    record = Record(files)
    record.write([Started(clock.now())])
    daemon.tell_systemd("READY=1")
    while not stop.has_come:
        news = recorder.news()
        record.write_or_count(news)
        # Drops wake nobody, but they follow deaths that did.
        stop.wait_beside(bpf.descriptor, _BUSY_PAUSE if news or recorder.is_counting else _IDLE_PAUSE)
    record.write_or_count([*recorder.news(), Stopped(clock.now())])


def main() -> int:
    try:
        _serve(Files())
    except RoostError as error:
        daemon.complain(str(error))
        return CANNOT_RUN
    except OSError as error:
        daemon.complain(str(error))
        return 1
    return 0
