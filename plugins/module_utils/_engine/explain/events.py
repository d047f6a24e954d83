"""What others saw of a job's end: the kernel, systemd, auditd and the repairs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from ..base.text import decode
from .lines import system_line

SYSTEM_TELLING = re.compile(rb"oom-kill:|ut of memory|systemd-oomd|SIGKILL|code=killed|timed out")
AUDIT_TELLING = re.compile(rb"type=(?:SYSCALL|OBJ_PID)")

_OOM_SUMMARY = re.compile(r"oom-kill:constraint=\w+,.*?(?:oom_memcg=([^,]*),)?task_memcg=([^,]*),.*,pid=([0-9]+),")
_OOM_VICTIM = re.compile(r"(Memory cgroup out|Out) of memory[^:]*: Kill(?:ed)? process ([0-9]+)")
_OOMD = re.compile(r"(?:Killed|Marked) (/\S*) (?:for killing )?due to")
_SERVICE_KILL = re.compile(
    r"(\S+\.service): (?:(?:Killing|Sending signal SIGKILL to) process ([0-9]{1,9}) \(condor_starter\)"
    r"|Sent signal SIGKILL to main process|Killed unit cgroup .*SIGKILL|Main process exited, code=killed"
    r"|State '\S+' timed out\. Killing)"
)
_AUDIT = re.compile(r"(?:node=\S+ )?type=(\w+) msg=audit\(([0-9]{1,10}\.[0-9]+):([0-9]+)\):")
_AUDIT_FIELD = re.compile(r'(\w+)=("[^"]*"|[^\s\x1d]*)')
_NO_SESSION = "4294967295"
# By the audit architecture, the numbers of kill, and of the calls whose third argument is the signal.
_X86_64, _I386 = "c000003e", "40000003"
_KILL = {_X86_64: "62", _I386: "37", "c00000b7": "129", "c0000015": "37"}
_SIGNAL_THIRD = {_X86_64: ("234", "297"), _I386: ("270", "335"), "c00000b7": ("131", "240"), "c0000015": ("250", "322")}


class OomKill(NamedTuple):
    time: float
    pid: int
    within_cgroup: bool
    limit: str | None
    """The cgroup whose limit was reached."""
    cgroup: str | None
    line: str


class OomdKill(NamedTuple):
    time: float
    cgroup: str
    line: str


class ServiceKill(NamedTuple):
    time: float
    unit: str
    starter_pid: int | None
    """None where the line is about the whole service."""
    line: str


class Sender(NamedTuple):
    pid: int
    ppid: int
    uid: int
    user: str | None
    exe: str
    name: str
    logged_in: bool


class Kill(NamedTuple):
    time: float
    signal: int
    target: int | None
    """The first argument of kill(2): 0 is the sender's own process group."""
    sender: Sender
    line: str
    victims: dict[int, tuple[int, str]]
    """By pid, the uid and the record."""


class RepairRecord(NamedTuple):
    time: float
    pids: tuple[int, ...]
    job: str | None
    line: str


def audit_time(text: str, written_by: float) -> float | None:
    match = _AUDIT.match(text)
    return float(match[2]) if match else None


def repair_time(text: str, written_by: float) -> float | None:
    return next((repair.time for repair in repairs([text], written_by)), None)


def system_kills(lines: Iterable[str], written_by: float) -> Iterator[OomKill | OomdKill | ServiceKill]:
    for moment, writer, pid, message in filter(None, (system_line(text, written_by) for text in lines)):
        line = f"{writer}: {message}"
        if writer == "kernel" and (match := _OOM_SUMMARY.match(message)):
            yield OomKill(moment, int(match[3]), match[1] is not None, match[1], match[2], line)
        elif writer == "kernel" and (match := _OOM_VICTIM.match(message)):
            yield OomKill(moment, int(match[2]), match[1] != "Out", None, None, line)
        elif writer == "systemd-oomd" and (match := _OOMD.match(message)):
            yield OomdKill(moment, match[1], line)
        elif writer == "systemd" and pid in (1, None) and (match := _SERVICE_KILL.match(message)):
            yield ServiceKill(moment, match[1], int(match[2]) if match[2] else None, line)


def _audit_text(value: str) -> str:
    """auditd writes a name in hex if it holds a space, a quote or a control character."""
    return decode(bytes.fromhex(value)) if re.fullmatch(r"([0-9A-F]{2})+", value) else value.strip('"')


def _kill(moment: float, fields: dict[str, str]) -> Kill:
    arch, call = fields["arch"], fields["syscall"]
    first = int(fields["a0"], 16) & 0xFFFFFFFF
    sender = Sender(
        int(fields["pid"]),
        int(fields["ppid"]),
        int(fields["uid"]),
        fields["UID"].strip('"') if "UID" in fields else None,
        _audit_text(fields["exe"]),
        _audit_text(fields["comm"]),
        fields.get("ses", _NO_SESSION) != _NO_SESSION,
    )
    shown = ("syscall", "a0", "a1", "a2", "ppid", "pid", "auid", "uid", "comm", "exe")
    return Kill(
        moment,
        int(fields["a2" if call in _SIGNAL_THIRD.get(arch, ()) else "a1"], 16) & 0xFFFFFFFF,
        first - (first >> 31 << 32) if call == _KILL.get(arch) else None,
        sender,
        "audit: type=SYSCALL " + " ".join(f"{name}={fields[name]}" for name in shown if name in fields),
        {},
    )


def kills(lines: Iterable[str], written_by: float) -> Iterator[Kill]:
    """The records of one event share a serial number, and can be interleaved with those of others."""
    recent: dict[str, Kill] = {}
    for text in lines:
        match = _AUDIT.match(text)
        fields = dict(_AUDIT_FIELD.findall(text, match.end())) if match else {}
        try:
            if match and match[1] == "SYSCALL" and fields.get("success") != "no":
                recent[match[3]] = _kill(float(match[2]), fields)
            elif match and match[1] == "OBJ_PID" and match[3] in recent:
                record = f"audit: type=OBJ_PID opid={fields['opid']} ouid={fields['ouid']} ocomm={fields['ocomm']}"
                recent[match[3]].victims[int(fields["opid"])] = (int(fields["ouid"]), record)
        except (KeyError, ValueError):  # The line is cut off.
            continue
        if len(recent) > 100 and (oldest := recent.pop(next(iter(recent)))).victims:
            yield oldest
    yield from (kill for kill in recent.values() if kill.victims)


def repairs(lines: Iterable[str], written_by: float) -> Iterator[RepairRecord]:
    for text in lines:
        try:
            record = json.loads(text)
            moment = datetime.fromisoformat(record["time"]).timestamp()
            line = f"repair: {record['time']} {record['summary']}"
            yield RepairRecord(moment, tuple(record.get("pids", ())), record.get("job"), line)
        except (ValueError, KeyError, TypeError):
            continue
