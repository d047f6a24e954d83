"""Rules about how systemd stops and confines HTCondor's service. The jobs inherit all of it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from ..base.durations import in_units
from ..base.secrets import quoted_command
from ..model.node import Directive
from ..model.remedies import by_hand
from ..model.results import CRITICAL, WARNING, source_evidence
from ..model.unit_settings import FALSE, audited
from ..ownership.facts import Facts
from .base import Hit, rule

_FAST = ("3", "QUIT", "SIGQUIT")
_GRACEFUL = ("15", "TERM", "SIGTERM")
_FAST_SECONDS = 90  # systemd's default. HTCondor's own unit has 150.
_GRACEFUL_SECONDS = 600  # What a job gets to vacate, by default.
_SHORTEST_WATCHDOG = 120
_MEBIBYTES_IN = {"": 1 / 1024**2, "K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}
_HASTY_STOP = re.compile(r"\bp?kill(all)? .*(-9|KILL)\b|condor_off .*-(peaceful|graceful)")
_REMOVE = by_hand("Remove that line from the unit, and run systemctl daemon-reload.")


def _seconds(text: str) -> float:
    """To systemd, 0 is no limit. Units that are not known here are longer than weeks."""
    text = re.sub(r"[0-9.]+ ?[mu]s(ec)?\b", "1s", text)
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        return float(text) or math.inf
    return in_units(text) or math.inf


def _mebibytes(text: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([KMGT]?)", text)
    if match is None:
        return math.inf
    return float(match[1]) * _MEBIBYTES_IN[match[2]]


def _with_last_command(directive: Directive) -> Directive:
    """systemd shows a loaded ExecStop as records, each with a command's argv among other things."""
    commands = re.findall(r"argv\[\]=(.*?) ; ignore_errors=", directive.value)
    command = commands[-1] if commands else directive.value
    return directive._replace(value=quoted_command(command))


def _where(facts: Facts, name: str, is_bad: Callable[[str], object], consequence: str) -> Iterator[Hit]:
    """One hit if the property is bad as it is loaded, or as it will be after a reload."""
    bad = [directive for directive in audited(facts.unit, name) if is_bad(directive.value)]
    if not bad:
        return
    shown = bad[0]
    if name == "ExecStop":
        shown = _with_last_command(shown)
    summary = f"{facts.unit.name} has {shown.name}={shown.value} ({shown.source}), {consequence}"
    yield Hit(summary, shown.name, evidence=source_evidence(shown))


def _is_disorderly(signal: str) -> bool:
    return signal not in _FAST + _GRACEFUL


def _ends_hastily(commands: str) -> bool:
    last = commands.rpartition("\n")[2]
    return _HASTY_STOP.search(last) is not None


def _is_a_limit(duration: str) -> bool:
    return _seconds(duration) < math.inf


@rule(
    "stop-cuts-shutdown-short",
    WARNING,
    cause="When the service stops or restarts, systemd kills HTCondor before it has ended its jobs in order. Their "
    "schedds are not told, and their processes and cgroups can stay behind.",
    remedy=_REMOVE,
)
def stop_cuts_shutdown_short(facts: Facts) -> Iterator[Hit]:
    disorderly = "which is no orderly shutdown"
    yield from _where(facts, "KillSignal", _is_disorderly, disorderly)
    # Where RestartKillSignal is not set, systemd shows it with the value of KillSignal.
    if any(directive.name == "RestartKillSignal" for directive in facts.unit.stored):
        yield from _where(facts, "RestartKillSignal", _is_disorderly, disorderly)
    kind = "fast"
    least = _FAST_SECONDS
    if any(directive.value in _GRACEFUL for directive in audited(facts.unit, "KillSignal")):
        kind = "graceful"
        least = _GRACEFUL_SECONDS
    too_short = f"and the {kind} shutdown that KillSignal asks for needs at least {least} s"
    yield from _where(facts, "TimeoutStopUSec", lambda value: _seconds(value) < least, too_short)
    yield from _where(facts, "ExecStop", _ends_hastily, "after which systemd does not wait for the jobs")


@rule(
    "unit-costs-jobs",
    WARNING,
    cause="A limit on the service makes systemd or the kernel end sound jobs, or keeps HTCondor from making cgroups.",
    remedy=_REMOVE,
)
def unit_costs_jobs(facts: Facts) -> Iterator[Hit]:
    for hit in _where(facts, "ProtectControlGroups", lambda value: value not in FALSE, "so jobs get no cgroups"):
        yield hit._replace(severity=CRITICAL)
    yield from _where(facts, "RuntimeMaxUSec", _is_a_limit, "which ends all jobs then")
    yield from _where(facts, "LimitCPU", _is_a_limit, "which each job's processes inherit")
    stalled = "so a short stall of the master ends all jobs"
    yield from _where(facts, "WatchdogUSec", lambda value: _seconds(value) < _SHORTEST_WATCHDOG, stalled)
    if facts.node.config is None:
        return
    offered = facts.node.config.get("MEMORY").value
    if offered.isdigit() and facts.layout.unified and facts.unit.loaded.get("DelegateSubgroup"):
        too_little = f"which is less than the {offered} MiB that its slots offer"
        yield from _where(facts, "MemoryMax", lambda value: _mebibytes(value) < int(offered), too_little)
