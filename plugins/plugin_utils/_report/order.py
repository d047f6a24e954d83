"""Which of two looks at a node is the later, and when a run took place. A controller's clock can be wrong."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import NamedTuple

from ...module_utils._engine.base.text import duration
from ...module_utils._engine.model.results import Looked
from .._base.times import DAY
from .._model.parts import HostPart

_BOOTS_KEPT = 5
_ENOUGH_WITNESSES = 3


class Moment(NamedTuple):
    time: int
    """That of the run."""
    looked: Looked | None = None
    """None if the node was not reached, or was read by an earlier release."""
    past_boots: Sequence[str] = ()

    def following(self, earlier: Moment | None) -> Moment:
        """It remembers which boots were before its own."""
        if earlier is None or earlier.looked is None or self.looked is None:
            return self
        boots = dict.fromkeys([*earlier.past_boots, earlier.looked["boot"]])
        boots.pop(self.looked["boot"], None)
        return self._replace(past_boots=list(boots)[-_BOOTS_KEPT:])


class Arrival(NamedTuple):
    """How a run reaches the pool's state."""

    now: int
    is_live: bool = False
    """It has just been made. Otherwise it is read from a report, which may be of any age."""

    def is_before(self, time: float, known_time: float) -> bool:
        """For when only clocks can tell. A known time in the future is wrong, and must not freeze the state."""
        return not self.is_live and time < known_time <= self.now + DAY

    def is_late(self, moment: Moment, known: Moment | None) -> bool:
        if known is None:
            return False
        if moment.looked is None or known.looked is None:
            return self.is_before(moment.time, known.time)
        # A machine that is restored from a snapshot has an earlier boot or uptime, and yet a later time.
        if moment.looked["time"] >= known.looked["time"]:
            return False
        if moment.looked["boot"] == known.looked["boot"]:
            return moment.looked["uptime"] < known.looked["uptime"]
        if moment.looked["boot"] in known.past_boots:
            return True
        return self.is_before(moment.looked["time"], known.looked["time"])


def node_times(hosts: Iterable[HostPart]) -> list[int]:
    return [int(host["looked"]["time"]) for host in hosts if "looked" in host]


class RunTime(NamedTuple):
    time: int
    remark: str | None = None


def time_of_run(controller: int, nodes: Sequence[int], last_run: int | None) -> RunTime:
    """The controller's, unless the nodes contradict it. One or two need the folder's last run on their side."""
    if not nodes:
        return RunTime(controller)
    theirs = median_low(nodes)
    if abs(controller - theirs) <= DAY:
        return RunTime(controller)
    direction = "ahead of" if controller > theirs else "behind"
    remark = f"The controller's clock is {duration(abs(controller - theirs))} {direction} the nodes'."
    agrees_with_folder = last_run is not None and abs(theirs - last_run) < abs(controller - last_run)
    if len(nodes) >= _ENOUGH_WITNESSES or agrees_with_folder:
        return RunTime(theirs, f"{remark} This run is dated by theirs.")
    return RunTime(controller, remark)
