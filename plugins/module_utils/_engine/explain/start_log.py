"""What the StartLog tells: which job a slot was given, who asked it to stop, and how its starter ended."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..base import names
from .lines import daemon_line

BY_SUBMITTER, BY_ADMINISTRATOR = "1009", "1010"
"""HTCondor's vacate codes, which 24.3 and later give the starter too."""
TELLING = re.compile(
    rb"Remote (?:job ID|owner)|Starter [p0-9]|starter exited|STARTING UP|deactivate_claim|received VACATE|is TRUE"
    rb"|-> Preempting|Retiring -> Busy|hutdown|reempting claim based|rain"
)
_SLACK = 2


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


# The step, what a group of the pattern does not say, and the pattern.
_ROWS = (
    (Step.STARTD_BEGAN, "", r"\*\* condor_startd .*STARTING UP"),
    (Step.OWNER, "", r"Remote owner is ([^\s@]+)"),
    (Step.ACTIVATED, "", r"Remote job ID is ([0-9]+\.[0-9]+)"),
    (Step.STARTER_BORN, "", r"State change: claim-activation protocol successful, Starter ([0-9]{1,9})"),
    (Step.STARTER_ENDED, "", r"Starter pid ([0-9]{1,9} (?:died on signal|exited with status) [0-9]{1,3})"),
    (Step.FREED, "", r"State change: starter exited"),
    (Step.DEACTIVATED, BY_SUBMITTER, r"Called deactivate_claim\(\)"),
    (Step.ASKED, BY_ADMINISTRATOR, r"State change: received VACATE_(?:CLAIM|ALL)"),
    (Step.ASKED, "1011 reason=the node's PREEMPT became true", r"State change: PREEMPT is TRUE"),
    (Step.ASKED, "1013 reason=HTCondor was shut down", r"Got SIG(?:QUIT|TERM)\. +Performing \w+ shutdown"),
    (Step.ASKED, "1014 reason=the node was drained", r"Initiating \w+ draining"),
    (Step.ASKED, "1018 reason=another job took its slot", r"State change: preempting claim based on"),
    (Step.WITHDRAWN, "", r"State change: slot is no longer draining|Changing activity: Retiring -> Busy"),
    (Step.WITHDRAWN, "", r"Called deactivate_claim_forcibly"),  # It ended by itself, or was removed at once.
    (Step.HELD, "the node's WANT_HOLD was true", r"State change: WANT_HOLD is TRUE"),
    (Step.PREEMPTING, "", r"Changing state and activity: Claimed/(?:Busy|Retiring|Suspended) -> Preempting"),
)
_SLOT = r"(?:([A-Za-z_]+[0-9][0-9_]*)(?:\[[0-9.]+\])?: )?"
_PATTERNS = [(step, detail, re.compile(f"{_SLOT}(?:{pattern})")) for step, detail, pattern in _ROWS]


class SlotEvent(NamedTuple):
    time: float
    slot: str | None
    step: Step
    detail: str
    line: str


class StarterEnd(NamedTuple):
    time: float
    pid: int
    signal: int | None
    status: int | None
    line: str

    @classmethod
    def of(cls, event: SlotEvent) -> StarterEnd:
        pid, *_, how, number = event.detail.split()
        signal, status = (int(number) if how == one else None for one in ("signal", "status"))
        return cls(event.time, int(pid), signal, status, event.line)


@dataclass(eq=False)
class Activation:
    """One job's stay in a slot."""

    began: float
    slot: str | None
    job: str | None = None
    user: str | None = None
    line: str = ""
    starter_pid: int | None = None
    asked: SlotEvent | None = None
    """The wish that stopped the job, or else the first that still stands. It may yet retire in peace."""
    was_stopped: bool = False
    end: StarterEnd | None = None
    over_by: float | None = None
    next_startd: str | None = None
    """The banner of a startd that began before the last one had seen this starter end."""


def slot_events(lines: Iterable[str], written_by: float) -> Iterator[SlotEvent]:
    for text in lines:
        line = daemon_line(names.STARTD, text, written_by)
        for step, detail, pattern in _PATTERNS if line else ():
            if line and (match := pattern.match(line.message)):
                yield SlotEvent(line.time, match[1], step, detail or "".join(match.groups()[1:]), f"StartLog: {text}")
                break


class StartLog:
    def __init__(self, events: Iterable[SlotEvent]) -> None:
        self.activations: list[Activation] = []
        self.startd_began: list[float] = []
        self._busy: dict[str | None, Activation] = {}
        self._owners: dict[str | None, str] = {}
        self._untied: StarterEnd | None = None
        # The journal and syslog can both have a line.
        for event in sorted({(int(e.time), *e[1:4]): e for e in events}.values(), key=lambda event: int(event.time)):
            self._take(event)
        self._tie(None)
        self._by_name: dict[object, list[Activation]] = {}
        for one in sorted(self.activations, key=lambda one: one.began):
            for name in filter(None, (one.starter_pid, one.job, one.slot)):
                self._by_name.setdefault(name, []).append(one)
        self._times = {name: [one.began for one in found] for name, found in self._by_name.items()}

    def _close(self, activation: Activation, end: StarterEnd) -> None:
        activation.end, activation.over_by, activation.starter_pid = end, end.time, end.pid
        self._busy.pop(activation.slot, None)

    def _tie(self, slot: str | None) -> None:
        """Before 25, the line with a starter's end names no slot. The next one does, or only one is busy."""
        end, self._untied = self._untied, None
        only = next(iter(self._busy.values())) if len(self._busy) == 1 and slot is None else None
        if end is None:
            return
        activation = self._busy.get(slot) or only
        if activation is None or activation.starter_pid is not None:
            activation = Activation(end.time, slot)
            self.activations.append(activation)
            activation.end, activation.over_by, activation.starter_pid = end, end.time, end.pid
        else:
            self._close(activation, end)

    def _take_end(self, end: StarterEnd) -> None:
        self._tie(None)
        known = next((one for one in self._busy.values() if one.starter_pid == end.pid), None)
        if known:
            self._close(known, end)
        else:
            self._untied = end

    def _vacate(self, slots: Iterable[str | None], moment: float) -> None:
        self._tie(None)
        for slot in [slot for slot in slots if slot in self._busy]:
            self._busy.pop(slot).over_by = moment

    def _take(self, event: SlotEvent) -> None:
        slot, step = event.slot, event.step
        if step is Step.STARTD_BEGAN:
            self.startd_began.append(event.time)
            self._tie(None)
            for activation in self._busy.values():
                activation.next_startd = event.line
            self._vacate(self._busy, event.time)
        elif step is Step.OWNER:
            self._owners[slot] = event.detail
        elif step is Step.ACTIVATED:
            self._vacate([slot], event.time)
            self._busy[slot] = Activation(event.time, slot, event.detail, self._owners.get(slot), event.line)
            self.activations.append(self._busy[slot])
        elif step is Step.STARTER_ENDED:
            self._take_end(StarterEnd.of(event))
        elif step is Step.FREED:
            self._tie(slot)
            self._vacate([slot], event.time)
        else:
            for activation in (one for one in self._busy.values() if slot in (None, one.slot)):
                _note(activation, event)

    def activation_of(self, moment: float, pid: int | None, job: str | None, slot: str | None) -> Activation | None:
        """That of a starter which was alive at the moment."""
        slot = slot and slot.partition("@")[0]
        for name in (name for name in (pid, job, slot) if name in self._times):
            index = bisect_right(self._times[name], moment + _SLACK)
            for one in reversed(self._by_name[name][max(0, index - 3) : index]):
                pairs = ((pid, one.starter_pid), (job, one.job), (slot, one.slot))
                fits = all(None in pair or pair[0] == pair[1] for pair in pairs)
                if fits and (one.over_by is None or moment <= one.over_by + _SLACK):
                    return one
        return None

    def end_of(self, pid: int | None, after: float, before: float) -> StarterEnd | None:
        """Pids are reused, so it must also fall between the two times."""
        ends = (one.end for one in self._by_name.get(pid, ()) if one.end)
        return next((end for end in ends if after - _SLACK <= end.time <= before + _SLACK), None)


def _note(activation: Activation, event: SlotEvent) -> None:
    step = event.step
    if step is Step.STARTER_BORN:
        activation.starter_pid = int(event.detail)
    elif step is Step.HELD or (step is Step.DEACTIVATED and not activation.was_stopped):
        activation.asked, activation.was_stopped = event, True
    elif step is Step.WITHDRAWN and not activation.was_stopped:
        activation.asked = None
    elif step is Step.ASKED:
        activation.asked = activation.asked or event
    elif step is Step.PREEMPTING and activation.asked:
        activation.was_stopped = True
