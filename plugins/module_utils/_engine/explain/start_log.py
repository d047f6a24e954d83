"""What the StartLog tells: which job a slot was given, who asked it to stop, and how its starter ended."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..base import names
from . import vacate_codes
from .lines import daemon_line

TELLING = re.compile(
    rb"Remote (?:job ID|owner)|Starter [p0-9]|starter exited|STARTING UP|deactivate_claim|received VACATE|is TRUE"
    rb"|-> Preempting|Retiring -> Busy|hutdown|reempting claim based|rain"
)
_SLACK = 2
_LOG = "StartLog"


class Step(Enum):
    STARTD_BEGAN = auto()
    OWNER = auto()
    ACTIVATED = auto()
    STARTER_BORN = auto()
    ASKED = auto()
    DEACTIVATED = auto()
    WITHDRAWN = auto()
    HELD = auto()
    PREEMPTING = auto()
    STARTER_ENDED = auto()
    FREED = auto()


class _Row(NamedTuple):
    step: Step
    pattern: str
    vacate_code: int = vacate_codes.NOT_GIVEN
    reason: str = ""


_ROWS = (
    _Row(Step.STARTD_BEGAN, r"\*\* condor_startd .*STARTING UP"),
    _Row(Step.OWNER, r"Remote owner is ([^\s@]+)"),
    _Row(Step.ACTIVATED, r"Remote job ID is ([0-9]+\.[0-9]+)"),
    _Row(Step.STARTER_BORN, r"State change: claim-activation protocol successful, Starter ([0-9]{1,9})"),
    _Row(Step.STARTER_ENDED, r"Starter pid ([0-9]{1,9} (?:died on signal|exited with status) [0-9]{1,3})"),
    _Row(Step.FREED, r"State change: starter exited"),
    _Row(Step.DEACTIVATED, r"Called deactivate_claim\(\)", vacate_codes.CLAIM_DEACTIVATED),
    _Row(Step.ASKED, r"State change: received VACATE_(?:CLAIM|ALL)", vacate_codes.BY_ADMINISTRATOR),
    _Row(
        Step.ASKED, r"State change: PREEMPT is TRUE", vacate_codes.PREEMPT_EXPRESSION, "the node's PREEMPT became true"
    ),
    _Row(
        Step.ASKED,
        r"Got SIG(?:QUIT|TERM)\. +Performing \w+ shutdown",
        vacate_codes.STARTD_SHUTDOWN,
        "HTCondor was shut down",
    ),
    _Row(Step.ASKED, r"Initiating \w+ draining", vacate_codes.DRAINING, "the node was drained"),
    _Row(
        Step.ASKED,
        r"State change: preempting claim based on",
        vacate_codes.PREEMPTED_BY_ANOTHER_JOB,
        "another job took its slot",
    ),
    _Row(Step.WITHDRAWN, r"State change: slot is no longer draining|Changing activity: Retiring -> Busy"),
    _Row(Step.WITHDRAWN, r"Called deactivate_claim_forcibly"),  # It ended by itself, or was removed at once.
    _Row(Step.HELD, r"State change: WANT_HOLD is TRUE", reason="the node's WANT_HOLD was true"),
    _Row(Step.PREEMPTING, r"Changing state and activity: Claimed/(?:Busy|Retiring|Suspended) -> Preempting"),
)
_SLOT = r"(?:([A-Za-z_]+[0-9][0-9_]*)(?:\[[0-9.]+\])?: )?"
_PATTERNS = [(row, re.compile(f"{_SLOT}(?:{row.pattern})")) for row in _ROWS]


class SlotEvent(NamedTuple):
    time: float
    slot: str | None
    step: Step
    detail: str
    """What the row's group has caught, or else the row's reason."""
    vacate_code: int
    text: str

    @property
    def line(self) -> str:
        return f"{_LOG}: {self.text}"


class StarterEnd(NamedTuple):
    time: float
    pid: int
    signal: int | None
    status: int | None
    log: str
    text: str

    @property
    def line(self) -> str:
        return f"{self.log}: {self.text}"

    @classmethod
    def of(cls, event: SlotEvent) -> StarterEnd:
        words = event.detail.split()
        pid = int(words[0])
        number = int(words[-1])
        if "signal" in words:
            return cls(event.time, pid, signal=number, status=None, log=_LOG, text=event.text)
        return cls(event.time, pid, signal=None, status=number, log=_LOG, text=event.text)


@dataclass(eq=False)
class Activation:
    """One job's stay in a slot."""

    began: float
    slot: str | None
    job: str | None = None
    user: str | None = None
    activated: SlotEvent | None = None
    starter_pid: int | None = None
    asked: SlotEvent | None = None
    """The request that stopped the job. Until one has, the first that was not withdrawn: the job may outlast it."""
    was_stopped: bool = False
    end: StarterEnd | None = None
    over_by: float | None = None
    next_startd: str | None = None
    """The banner of a startd that began before the last one had seen this starter end."""

    @property
    def has_failed_starter(self) -> bool:
        return self.end is not None and self.end.status != 0

    def set_end(self, end: StarterEnd) -> None:
        self.end = end
        self.over_by = end.time
        self.starter_pid = end.pid

    def could_be(self, pid: int | None, job: str | None, slot: str | None) -> bool:
        """What is not known on either side rules nothing out."""
        for given, own in ((pid, self.starter_pid), (job, self.job), (slot, self.slot)):
            if given is not None and own is not None and given != own:
                return False
        return True


def slot_events(lines: Iterable[str], written_by: float) -> Iterator[SlotEvent]:
    for text in lines:
        line = daemon_line(names.STARTD, text, written_by)
        if line is None:
            continue
        for row, pattern in _PATTERNS:
            if match := pattern.match(line.message):
                detail = match[2] if pattern.groups > 1 else row.reason
                yield SlotEvent(line.time, match[1], row.step, detail, row.vacate_code, text)
                break


def _once_in_order(events: Iterable[SlotEvent]) -> list[SlotEvent]:
    """The journal and syslog can both have a line, and only one of them with fractions of a second."""
    distinct = {}
    for event in events:
        distinct[int(event.time), event.slot, event.step, event.detail, event.vacate_code] = event
    return sorted(distinct.values(), key=lambda event: int(event.time))


class StartLog:
    def __init__(self, events: Iterable[SlotEvent]) -> None:
        self.activations: list[Activation] = []
        self._startd_began: list[float] = []
        self._busy: dict[str | None, Activation] = {}
        self._owners: dict[str | None, str] = {}
        self._end_without_slot: StarterEnd | None = None
        for event in _once_in_order(events):
            self._take(event)
        self._assign_end(None)
        self._by_name: dict[object, list[Activation]] = {}
        """By a starter's pid, a job's id or a slot, in time order."""
        self._times: dict[object, list[float]] = {}
        """When each of those began."""
        for activation in sorted(self.activations, key=lambda one: one.began):
            self._index(activation)

    def _index(self, activation: Activation) -> None:
        for name in (activation.starter_pid, activation.job, activation.slot):
            if name:
                self._by_name.setdefault(name, []).append(activation)
                self._times.setdefault(name, []).append(activation.began)

    def _close(self, activation: Activation, end: StarterEnd) -> None:
        activation.set_end(end)
        self._busy.pop(activation.slot, None)

    def _assign_end(self, slot: str | None) -> None:
        """Before 25, the line with a starter's end names no slot. The next line does, or only one slot is busy."""
        end = self._end_without_slot
        if end is None:
            return
        self._end_without_slot = None
        activation = self._busy.get(slot)
        if slot is None and len(self._busy) == 1:
            (activation,) = self._busy.values()
        if activation is None or activation.starter_pid is not None:
            activation = Activation(end.time, slot)
            activation.set_end(end)
            self.activations.append(activation)
        else:
            self._close(activation, end)

    def _take_end(self, end: StarterEnd) -> None:
        self._assign_end(None)
        for activation in self._busy.values():
            if activation.starter_pid == end.pid:
                self._close(activation, end)
                return
        self._end_without_slot = end

    def _free(self, slot: str | None, moment: float) -> None:
        self._assign_end(None)
        if slot in self._busy:
            self._busy.pop(slot).over_by = moment

    def _take_new_startd(self, banner: SlotEvent) -> None:
        self._startd_began.append(banner.time)
        self._assign_end(None)
        for activation in self._busy.values():
            activation.next_startd = banner.line
            activation.over_by = banner.time
        self._busy.clear()

    def _take(self, event: SlotEvent) -> None:
        slot = event.slot
        step = event.step
        if step is Step.STARTD_BEGAN:
            self._take_new_startd(event)
        elif step is Step.OWNER:
            self._owners[slot] = event.detail
        elif step is Step.ACTIVATED:
            self._free(slot, event.time)
            self._busy[slot] = Activation(event.time, slot, event.detail, self._owners.get(slot), event)
            self.activations.append(self._busy[slot])
        elif step is Step.STARTER_ENDED:
            self._take_end(StarterEnd.of(event))
        elif step is Step.FREED:
            self._assign_end(slot)
            self._free(slot, event.time)
        else:
            for activation in self._busy.values():
                if slot in (None, activation.slot):
                    _note(activation, event)

    def activation_of(self, moment: float, pid: int | None, job: str | None, slot: str | None) -> Activation | None:
        """That of a starter which was alive at the moment."""
        if slot:
            slot = slot.partition("@")[0]
        for name in (pid, job, slot):
            if name not in self._times:
                continue
            index = bisect_right(self._times[name], moment + _SLACK)
            latest_three = self._by_name[name][max(0, index - 3) : index]
            for one in reversed(latest_three):
                was_alive = one.over_by is None or moment <= one.over_by + _SLACK
                if was_alive and one.could_be(pid, job, slot):
                    return one
        return None

    def end_of(self, pid: int | None, after: float, before: float) -> StarterEnd | None:
        """Pids are reused, so it must also fall between the two times."""
        for one in self._by_name.get(pid, ()):
            if one.end and after - _SLACK <= one.end.time <= before + _SLACK:
                return one.end
        return None

    def next_startd_after(self, moment: float) -> float | None:
        index = bisect_right(self._startd_began, moment)
        if index == len(self._startd_began):
            return None
        return self._startd_began[index]


def _note(activation: Activation, event: SlotEvent) -> None:
    step = event.step
    if step is Step.STARTER_BORN:
        activation.starter_pid = int(event.detail)
    elif step is Step.HELD or (step is Step.DEACTIVATED and not activation.was_stopped):
        activation.asked = event
        activation.was_stopped = True
    elif step is Step.WITHDRAWN and not activation.was_stopped:
        activation.asked = None
    elif step is Step.ASKED:
        activation.asked = activation.asked or event
    elif step is Step.PREEMPTING and activation.asked:
        activation.was_stopped = True
