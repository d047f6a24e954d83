"""The lines of the record of signals, which the recorder writes and explain reads. docs/signals.md describes them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple, Union

from ..base import names
from ..base.errors import UnreadableError
from ..base.stored import SIGNALS_FORMAT

How = Literal["process", "group", "all", "cgroup", "exit", "kernel", "memory", "cpu-time"]
"""Whom the sender addressed, or that it only ended. With the last three, the kernel is the sender."""
Crossing = Literal["no", "inward", "outward"]
Share = Literal["first-process", "by-itself", "by-starter", "by-others"]


class Party(NamedTuple):
    """A victim or a sender, as it was when the signal was sent. Pids are the node's."""

    pid: int
    ppid: int
    uid: int
    started: float
    name: str
    program: str
    """The name of its executable file. That of a script is its interpreter's."""
    parents: tuple[str, ...]
    """Their names, the nearest first."""
    cgroup: str
    starter: int | None
    """The pid of the starter that it descends from, that it is, or that has made its container."""
    container: str | None = None

    @property
    def job_cgroup(self) -> str | None:
        """The top of the job's cgroups that it is in."""
        for path in names.lineage(self.cgroup):
            if names.job_key(path.rpartition("/")[2]):
                return path
        return None

    @property
    def slot(self) -> str | None:
        return names.slot_in((self.job_cgroup or "").rpartition("/")[2])

    @property
    def is_starter(self) -> bool:
        return self.pid == self.starter

    @property
    def is_of_a_job(self) -> bool:
        return self.starter is not None or self.job_cgroup is not None


class Death(NamedTuple):
    time: float
    run: str
    """The same for all of one run's lines."""
    share: Share
    signal: int
    how: How
    crossed: Crossing
    """From the sender's PID namespace to the victim's."""
    victim: Party
    sender: Party | None
    passed_on_by: str | None = None
    was_caught: bool = False
    """The victim handled the signal, and exited with 128 plus its number."""


class Dropped(NamedTuple):
    """Deaths that are only counted. Without a run, they may be of any job."""

    time: float
    since: float
    deaths: int
    run: str | None = None
    victim: Party | None = None
    """One of them."""


class Started(NamedTuple):
    time: float


class Stopped(NamedTuple):
    time: float


Entry = Union[Death, Dropped, Started, Stopped]
_EVENTS = {Death: "death", Dropped: "dropped", Started: "started", Stopped: "stopped"}
_TIMES = ("time", "since", "started")


def _as_data(value: Entry | Party) -> dict[str, object]:
    data = value._asdict()
    for name, field in data.items():
        if isinstance(field, Party):
            data[name] = _as_data(field)
        elif name in _TIMES:
            data[name] = datetime.fromtimestamp(field, timezone.utc).isoformat(timespec="milliseconds")
    return data


def line_of(entry: Entry) -> str:
    """One line of ASCII, whatever the names in it are."""
    data = {"format": SIGNALS_FORMAT, "event": _EVENTS[type(entry)], **_as_data(entry)}
    return json.dumps(data, separators=(",", ":")) + "\n"


def _fields(data: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(data)
    for name, value in data.items():
        if name in _TIMES:
            fields[name] = datetime.fromisoformat(value).timestamp()
        elif name == "parents":
            fields[name] = tuple(value)
        elif name in ("victim", "sender") and value is not None:
            fields[name] = Party(**_fields(value))
    return fields


def entry_of(line: str) -> Entry | None:
    """None for a line that was cut off, or is no part of such a record."""
    try:
        data = json.loads(line)
        event = data.pop("event")
        written_as = data.pop("format")
        if written_as > SIGNALS_FORMAT:
            raise UnreadableError(f"the record of signals has format {written_as}: upgrade the collection")
        for kind, name in _EVENTS.items():
            if name == event:
                entry: Entry = kind(**_fields(data))
                return entry
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return None
