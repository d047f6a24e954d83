"""Rules about how systemd stops and confines HTCondor's service. The jobs inherit all of it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from ..base.durations import in_units
from ..base.secrets import quoted_command
from ..model.remedies import by_hand
from ..model.results import CRITICAL, WARNING, source_evidence
from ..model.unit_settings import FALSE, audited
from ..ownership.facts import Facts
from .base import Hit, rule

_FAST, _GRACEFUL = ("3", "QUIT", "SIGQUIT"), ("15", "TERM", "SIGTERM")
_FAST_SECONDS = 90  # systemd's default. HTCondor's own unit has 150.
_GRACEFUL_SECONDS = 600  # What a job gets to vacate, by default.
_SHORTEST_WATCHDOG = 120
_HASTY_STOP = re.compile(r"\bp?kill(all)? .*(-9|KILL)\b|condor_off .*-(peaceful|graceful)")
_REMOVE = by_hand("Remove that line from the unit, and run systemctl daemon-reload.")


def _seconds(text: str) -> float:
    """To systemd, 0 is no limit. Units that are not known here are longer than weeks."""
    whole = re.sub(r"[0-9.]+ ?[mu]s(ec)?\b", "1s", text)
    return (float(whole) if re.fullmatch(r"[0-9]+(\.[0-9]*)?", whole) else in_units(whole)) or math.inf


def _mebibytes(text: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([KMGT]?)", text)
    return float(match[1]) * 1024.0 ** (" KMGT".index(match[2] or " ") - 2) if match else math.inf


def _where(facts: Facts, name: str, is_bad: Callable[[str], object], consequence: str) -> Iterator[Hit]:
    for directive in [one for one in audited(facts.unit, name) if is_bad(one.value)][:1]:
        shown = directive
        if name.startswith("Exec"):
            command = re.findall(r"argv\[\]=(.*?) ; ignore_errors=", directive.value) or [directive.value]
            shown = directive._replace(value=quoted_command(command[-1]))
        summary = f"{facts.unit.name} has {shown.name}={shown.value} ({shown.source}), {consequence}"
        yield Hit(summary, shown.name, evidence=source_evidence(shown))


@rule(
    "stop-cuts-shutdown-short",
    WARNING,
    cause="When the service stops or restarts, systemd kills HTCondor before it has ended its jobs in order. Their "
    "schedds are not told, and their processes and cgroups can stay behind.",
    remedy=_REMOVE,
)
def stop_cuts_shutdown_short(facts: Facts) -> Iterator[Hit]:
    for name in ("KillSignal", "RestartKillSignal"):
        # systemd shows the second as the first, where it is not set.
        if name == "KillSignal" or any(one.name == name for one in facts.unit.stored):
            yield from _where(facts, name, lambda value: value not in _FAST + _GRACEFUL, "which is no orderly shutdown")
    is_graceful = any(one.value in _GRACEFUL for one in audited(facts.unit, "KillSignal"))
    kind, least = ("graceful", _GRACEFUL_SECONDS) if is_graceful else ("fast", _FAST_SECONDS)
    too_short = f"and the {kind} shutdown that KillSignal asks for needs at least {least} s"
    yield from _where(facts, "TimeoutStopUSec", lambda value: _seconds(value) < least, too_short)
    not_waited_for = "after which systemd does not wait for the jobs"
    yield from _where(facts, "ExecStop", lambda value: _HASTY_STOP.search(value.rpartition("\n")[2]), not_waited_for)


@rule(
    "unit-costs-jobs",
    WARNING,
    cause="A limit on the service makes systemd or the kernel end sound jobs, or keeps HTCondor from making cgroups.",
    remedy=_REMOVE,
)
def unit_costs_jobs(facts: Facts) -> Iterator[Hit]:
    for hit in _where(facts, "ProtectControlGroups", lambda value: value not in FALSE, "so jobs get no cgroups"):
        yield hit._replace(severity=CRITICAL)
    yield from _where(facts, "RuntimeMaxUSec", lambda value: _seconds(value) < math.inf, "which ends all jobs then")
    yield from _where(facts, "LimitCPU", lambda value: _seconds(value) < math.inf, "which each job's processes inherit")
    stalled = "so a short stall of the master ends all jobs"
    yield from _where(facts, "WatchdogUSec", lambda value: _seconds(value) < _SHORTEST_WATCHDOG, stalled)
    offered = facts.node.config.get("MEMORY").value if facts.node.config else ""
    if offered.isdigit() and facts.layout.unified and facts.unit.loaded.get("DelegateSubgroup"):
        too_little = f"which is less than the {offered} MiB that its slots offer"
        yield from _where(facts, "MemoryMax", lambda value: _mebibytes(value) < int(offered), too_little)
