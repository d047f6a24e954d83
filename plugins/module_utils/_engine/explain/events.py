"""What others saw of a job's end: the kernel, systemd, auditd and the repairs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ..base.harmless import without_old_commands
from ..base.secrets import quoted_command
from ..base.text import decode
from ..model.exit_causes import SenderKind
from ..model.signal_record import Crossing, How, entry_of
from .lines import optional_int, system_line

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
_MOST_INTERLEAVED = 100
_SHOWN_FIELDS = ("syscall", "a0", "a1", "a2", "ppid", "pid", "auid", "uid", "comm", "exe")
# The audit log's names of the architectures.
_X86_64 = "c000003e"
_I386 = "40000003"
_AARCH64 = "c00000b7"
_PPC64LE = "c0000015"
_KILL = {_X86_64: "62", _I386: "37", _AARCH64: "129", _PPC64LE: "37"}
"""The number of kill(2)."""
_SIGNAL_THIRD = {_X86_64: ("234", "297"), _I386: ("270", "335"), _AARCH64: ("131", "240"), _PPC64LE: ("250", "322")}
"""The numbers of the calls whose third argument is the signal."""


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
    kind: SenderKind | None = None
    """Only the record of signals gives this and what follows."""
    who: str | None = None
    """Its program, and its unit or job."""
    killer: str | None = None
    """The same, without what differs from node to node."""
    unit: str | None = None
    job: str | None = None
    parents: Sequence[str] = ()
    sent_to: How | None = None
    crossed_namespace: Crossing | None = None


class Victim(NamedTuple):
    uid: int
    line: str


class Kill(NamedTuple):
    time: float
    signal: int
    target: int | None
    """The first argument of kill(2): 0 is the sender's own process group."""
    sender: Sender
    line: str
    victims: dict[int, Victim]
    """By pid."""

    @property
    def is_to_own_group(self) -> bool:
        names_a_group = self.target is not None and self.target < -1
        return self.target == 0 or (names_a_group and self.sender.pid in self.victims)


class RepairRecord(NamedTuple):
    time: float
    pids: tuple[int, ...]
    job: str | None
    line: str


def audit_time(text: str, written_by: float) -> float | None:
    match = _AUDIT.match(text)
    return float(match[2]) if match else None


def repair_time(text: str, written_by: float) -> float | None:
    repair = _repair(text)
    return repair.time if repair else None


def signal_time(text: str, written_by: float) -> float | None:
    entry = entry_of(text)
    return entry.time if entry else None


def system_kills(lines: Iterable[str], written_by: float) -> Iterator[OomKill | OomdKill | ServiceKill]:
    for text in lines:
        parsed = system_line(text, written_by)
        if parsed is None:
            continue
        moment, writer, pid, message = parsed
        line = f"{writer}: {message}"
        if writer == "kernel" and (match := _OOM_SUMMARY.match(message)):
            limit, cgroup, victim = match.groups()
            yield OomKill(moment, int(victim), within_cgroup=limit is not None, limit=limit, cgroup=cgroup, line=line)
        elif writer == "kernel" and (match := _OOM_VICTIM.match(message)):
            yield OomKill(moment, int(match[2]), within_cgroup=match[1] != "Out", limit=None, cgroup=None, line=line)
        elif writer == "systemd-oomd" and (match := _OOMD.match(message)):
            yield OomdKill(moment, match[1], line)
        elif writer == "systemd" and pid in (1, None) and (match := _SERVICE_KILL.match(message)):
            yield ServiceKill(moment, match[1], optional_int(match[2]), line)


def _audit_text(value: str) -> str:
    """auditd writes a name in hex if it holds a space, a quote or a control character."""
    if re.fullmatch(r"([0-9A-F]{2})+", value):
        return decode(bytes.fromhex(value))
    return value.strip('"')


def _int_argument(value: str) -> int:
    """auditd logs the whole register in hex. A C int is its lower 32 bits, with a sign."""
    lower = int(value, 16) % 2**32
    if lower >= 2**31:
        return lower - 2**32
    return lower


def _sender(fields: dict[str, str]) -> Sender:
    return Sender(
        pid=int(fields["pid"]),
        ppid=int(fields["ppid"]),
        uid=int(fields["uid"]),
        user=fields["UID"].strip('"') if "UID" in fields else None,
        exe=_audit_text(fields["exe"]),
        name=_audit_text(fields["comm"]),
        logged_in=fields.get("ses", _NO_SESSION) != _NO_SESSION,
    )


def _kill(moment: float, fields: dict[str, str]) -> Kill:
    arch = fields["arch"]
    call = fields["syscall"]
    signals_argument = "a2" if call in _SIGNAL_THIRD.get(arch, ()) else "a1"
    signal = _int_argument(fields[signals_argument])
    target = None
    if call == _KILL.get(arch):
        target = _int_argument(fields["a0"])
    shown = " ".join(f"{name}={fields[name]}" for name in _SHOWN_FIELDS if name in fields)
    return Kill(moment, signal, target, _sender(fields), f"audit: type=SYSCALL {shown}", victims={})


def _add_victim(kill: Kill, fields: dict[str, str]) -> None:
    line = f"audit: type=OBJ_PID opid={fields['opid']} ouid={fields['ouid']} ocomm={fields['ocomm']}"
    kill.victims[int(fields["opid"])] = Victim(int(fields["ouid"]), line)


def kills(lines: Iterable[str], written_by: float) -> Iterator[Kill]:
    """The records of one event share a serial number, and can be interleaved with those of others."""
    recent: dict[str, Kill] = {}
    for text in lines:
        match = _AUDIT.match(text)
        if match is None:
            continue
        record_type, moment, serial = match.groups()
        fields = dict(_AUDIT_FIELD.findall(text, match.end()))
        try:
            if record_type == "SYSCALL" and fields.get("success") != "no":
                recent[serial] = _kill(float(moment), fields)
            elif record_type == "OBJ_PID" and serial in recent:
                _add_victim(recent[serial], fields)
        except (KeyError, ValueError):  # The line is cut off.
            continue
        if len(recent) > _MOST_INTERLEAVED:
            oldest = recent.pop(next(iter(recent)))
            if oldest.victims:
                yield oldest
    for kill in recent.values():
        if kill.victims:
            yield kill


def _quoted_summary(summary: object, command: object) -> str:
    """A stored summary has lost the marks around its command line, and may hold it with its secrets."""
    if not isinstance(summary, str):
        raise TypeError("the summary is no text")
    if isinstance(command, str) and command and summary.endswith(command):
        return summary.removesuffix(command) + quoted_command(command)
    return str(without_old_commands({"summary": summary})["summary"])


def _repair(text: str) -> RepairRecord | None:
    try:
        record = json.loads(text)
        moment = datetime.fromisoformat(record["time"]).timestamp()
        line = f"repair: {record['time']} {_quoted_summary(record['summary'], record.get('command'))}"
        return RepairRecord(moment, tuple(record.get("pids", ())), record.get("job"), line)
    except (ValueError, KeyError, TypeError):
        return None


def repairs(lines: Iterable[str], written_by: float) -> Iterator[RepairRecord]:
    for text in lines:
        if repair := _repair(text):
            yield repair
