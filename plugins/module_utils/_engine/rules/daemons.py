"""Rules about HTCondor's daemons. A node that takes no jobs is not healthy."""

from __future__ import annotations

from collections.abc import Iterator

from ..base import names
from ..base.text import listed
from ..model.remedies import by_hand
from ..model.results import CRITICAL, WARNING
from ..ownership.facts import Facts
from .base import Hit, rule

_STARTING_SECONDS = 60
MANY_DEATHS = 3


def _is_starting(facts: Facts, exe: str) -> bool:
    return any(facts.node.census.age(one.process) < _STARTING_SECONDS for one in facts.ownership.running(exe))


@rule(
    "service-down",
    CRITICAL,
    cause="HTCondor's service is stopped or has failed, so the node takes no jobs.",
    remedy=by_hand("See systemctl status and the MasterLog for why. Then start the service."),
)
def service_down(facts: Facts) -> Iterator[Hit]:
    state = facts.unit.loaded.get("ActiveState", "active")
    if state in ("activating", "deactivating"):
        yield Hit(f"{facts.unit.name} is {state}", severity=WARNING)
    elif state not in ("active", "reloading"):
        yield Hit(f"{facts.unit.name} is {state}")


@rule(
    "startd-down",
    CRITICAL,
    cause="HTCondor's master runs without a startd, so the node takes no jobs.",
    remedy=by_hand("See the MasterLog and the StartLog for why. If it was turned off, run condor_on -startd."),
)
def startd_down(facts: Facts) -> Iterator[Hit]:
    ownership = facts.ownership
    if not ownership.running(names.MASTER) or ownership.running(names.STARTD) or ownership.unknowns:
        return
    summary = "no startd is running"
    if facts.details.startd_deaths:
        summary += f": it {facts.details.startd_deaths[-1]}"
    yield Hit(summary, severity=WARNING if _is_starting(facts, names.MASTER) else CRITICAL)


@rule(
    "startd-keeps-dying",
    WARNING,
    cause=f"The startd has died at least {MANY_DEATHS} times in the last hour. Each time, all its jobs were killed.",
    remedy=by_hand("See the end of each of its runs in the StartLog. The finding ends an hour after the deaths do."),
)
def startd_keeps_dying(facts: Facts) -> Iterator[Hit]:
    deaths = facts.details.startd_deaths
    if len(deaths) >= MANY_DEATHS:
        summary = f"the startd died {len(deaths)} times in the last hour; the last time, it {deaths[-1]}"
        yield Hit(summary, evidence={"count": len(deaths)})


@rule(
    "startd-unresponsive",
    WARNING,
    cause="The startd is running, but did not answer root in time, or refused to. Job ids are from the StarterLogs.",
    remedy=by_hand(
        "See the StartLog, and whether the startd is stopped or waits on a file system. A restart evicts its jobs."
    ),
)
def startd_unresponsive(facts: Facts) -> Iterator[Hit]:
    node = facts.node
    startds = [startd.process for startd in facts.ownership.running(names.STARTD)]
    if not startds:
        return
    pids = [startd.pid for startd in startds]
    states = listed(f"pid {startd.pid}, state {startd.state}" for startd in startds)
    is_not_listening_yet = node.startd_has_no_address and _is_starting(facts, names.STARTD)
    if node.startd_silent:
        yield Hit(f"the startd ({states}) does not answer", pids=pids)
    elif node.startd_refusal and not is_not_listening_yet:
        remedy = by_hand(
            "Let root on the node read from the startd: see ALLOW_READ, and PERMISSION DENIED in the StartLog."
        )
        yield Hit(f"the startd ({states}) cannot be asked: {node.startd_refusal}", pids=pids, remedy=remedy)
