"""Reads what signal_recorder.bpf.c hands over. It has the same layout and the same numbers."""

from __future__ import annotations

import struct
from typing import NamedTuple

from ..base.text import decode
from ..model.signal_record import Crossing, Death, Dropped, How, Party, Share

PROGRAMS = ("roost_died", "roost_reaped", "roost_sent")
DEATHS = "roost_deaths"
DROPS = "roost_drops"

_HOWS: tuple[How, ...] = ("process", "group", "all", "cgroup", "exit", "kernel", "memory", "cpu-time")
_BY_THE_KERNEL: tuple[How, ...] = ("kernel", "memory", "cpu-time")
_SHARES: tuple[Share, ...] = ("first-process", "by-itself", "by-starter", "by-others")
_NAME = 16
_CGROUP_NAME = 96
_LEVELS = 6
_PROCESS = struct.Struct(f"=QIIQQIIII{_NAME}s64s{_LEVELS * _NAME}s{_LEVELS * _CGROUP_NAME}s")
_NOTE = struct.Struct(f"=QIIII{_NAME}s{_PROCESS.size}sQI4x{_PROCESS.size}s")
_DROPS = struct.Struct(f"=QQQ{_PROCESS.size}s")
JOB_SIZE = 8
DROPS_SIZE = _DROPS.size


class _Process(NamedTuple):
    party: Party
    job: int
    namespace: int
    namespace_level: int


def _text(raw: bytes) -> str:
    return decode(raw.partition(b"\0")[0])


def _texts(raw: bytes, size: int) -> tuple[str, ...]:
    texts = (_text(raw[start : start + size]) for start in range(0, len(raw), size))
    return tuple(text for text in texts if text)


def _time(nanoseconds: int, booted: float) -> float:
    return booted + nanoseconds / 1e9


def _process(raw: bytes, booted: float) -> _Process:
    job, starter, _, started, namespace, pid, ppid, uid, level, name, program, parents, cgroup = _PROCESS.unpack(raw)
    party = Party(
        pid=pid,
        ppid=ppid,
        uid=uid,
        started=_time(started, booted),
        name=_text(name),
        program=_text(program),
        parents=_texts(parents, _NAME),
        cgroup="/" + "/".join(_texts(cgroup, _CGROUP_NAME)),
        starter=starter or None,
    )
    return _Process(party, job, namespace, level)


def _run_of(victim: _Process) -> str:
    """A job can make cgroups below its own. They must not give it further shares of the record."""
    if victim.party.starter:
        return f"{victim.party.starter}-{victim.job}"
    return victim.party.job_cgroup or victim.party.cgroup


def _crossing(sender: _Process, victim: _Process) -> Crossing:
    if sender.namespace == victim.namespace:
        return "no"
    if sender.namespace_level < victim.namespace_level:
        return "inward"
    return "outward"


def death_in(raw: bytes, booted: float) -> Death:
    died, signal, share, _, was_caught, passed_on_by, raw_victim, _, how, raw_sender = _NOTE.unpack(raw)
    victim = _process(raw_victim, booted)
    death = Death(
        time=_time(died, booted),
        run=_run_of(victim),
        share=_SHARES[share],
        signal=signal,
        how=_HOWS[how],
        crossed="no",
        victim=victim.party,
        sender=None,
        passed_on_by=_text(passed_on_by) or None,
        was_caught=bool(was_caught),
    )
    # The kernel acts in whichever process happens to run, which is therefore no sender.
    if death.how in _BY_THE_KERNEL:
        return death
    sender = _process(raw_sender, booted)
    return death._replace(sender=sender.party, crossed=_crossing(sender, victim))


class Drops(NamedTuple):
    first: int
    """With the job, it tells this count from an earlier one."""
    so_far: Dropped


def drops_in(raw: bytes, booted: float) -> Drops:
    first, last, count, raw_victim = _DROPS.unpack(raw)
    victim = _process(raw_victim, booted)
    return Drops(first, Dropped(_time(last, booted), _time(first, booted), count, _run_of(victim), victim.party))
