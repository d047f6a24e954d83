"""The gate for reconfiguring the startd, which then reads all that anyone has changed in its files."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from signal import SIGHUP

from ...base import names
from ...base.errors import RefusedError, RoostError, UnreadableError
from ...model import startd_settings
from ...model.node import Process
from ...model.startd_settings import StartdSettings
from ...rules.base import Hit
from ...rules.unaudited import action_refused
from ...system import clock
from ...system.proc import Proc
from ...system.startd import Slot, Startd
from ..run import RoleRun

_READ_BACK_SECONDS = 30
_CORRECT = "Correct that, and run again."
_BY_HAND = "Correct that and run again. If it is as you want it, run condor_reconfig first."


def startds_of(run: RoleRun) -> list[Startd]:
    """Those of HTCondor's service. Another instance has files and a unit of its own."""
    facts = run.facts
    service, hierarchy = facts.unit.loaded.get("ControlGroup"), facts.layout.unit_hierarchy
    running = facts.ownership.running(names.STARTD)
    ours = [one for one in running if names.service_of(one.cgroups.get(hierarchy, "")) == service]
    return [Startd.of(program, run.condor) for program in ours]


def attributes_of(slots: Iterable[Slot]) -> dict[str, str]:
    """By name, the expressions that any of the slots has."""
    joined: dict[str, set[str]] = {"REQUIREMENTS": {startd_settings.START, startd_settings.WITHIN_LIMITS}}
    for slot in slots:
        for name, expression in slot.expressions.items():
            joined.setdefault(name, set()).add(expression)
    return {name: " ".join(expressions) for name, expressions in joined.items()}


def checked_files(startd: Startd) -> StartdSettings:
    try:
        stored = startd.stored()
    except UnreadableError as error:
        raise RefusedError(f"the startd would exit on reading its files: {error}", _CORRECT) from error
    broken = startd_settings.broken_policy(stored, startd.evaluate)
    if broken:
        raise RefusedError(f"the startd would exit on reading its files, since {broken}", _CORRECT)
    return stored


def _check(run: RoleRun, startd: Startd) -> list[str]:
    stored = checked_files(startd)
    try:
        running, slots = startd.running(), startd.slots()
    except UnreadableError as error:
        cause = f"it is not known what the startd would read anew: {error}"
        raise RefusedError(cause, "See the StartLog, and that root may query the startd.") from error
    changed = startd_settings.unread(running, startd.in_files())
    doubt = startd_settings.doubtful_change(changed, running, stored, startd.evaluate)
    if doubt:
        raise RefusedError(f"the startd might exit on reading its files, since {doubt}", _BY_HAND)
    is_busy = run.facts.is_busy or any(slot.activity not in ("Idle", "Benchmarking") for slot in slots)
    evicting = is_busy and startd_settings.evicting_change(changed, stored, attributes_of(slots))
    if evicting:
        cause = f"the startd has not read {evicting} yet, which could evict, suspend or hold the running jobs"
        raise RefusedError(cause, "Run again when the node is empty. If that is wanted, run condor_reconfig first.")
    return changed


def check_files(run: RoleRun) -> list[tuple[Startd, list[str]]]:
    """Each startd, with the settings that it has not read yet. Raises RefusedError if it must not read them."""
    run.system.deadline.restart()
    if run.facts.node.config is None:
        reasons = "; ".join(unknown.reason for unknown in run.facts.node.unknowns if unknown.part == "config")
        raise RefusedError(f"the startd would exit on reading its files: {reasons}", _CORRECT)
    startds, doubts = startds_of(run), run.facts.ownership.doubts
    if doubts and not startds:
        raise RefusedError(f"the startd cannot be told: {doubts[0].reason}", _CORRECT)
    return [(startd, _check(run, startd)) for startd in startds]


def _has_read(proc: Proc, process: Process, startd: Startd, changed: list[str]) -> bool:
    if not proc.is_alive(process):
        raise RoostError(f"the startd {process.pid} exited when it was reconfigured: see the StartLog")
    return not set(changed) <= set(startd_settings.unread(startd.running(), startd.in_files()))


def reconfigure(run: RoleRun, predicted: bool = False) -> bool:
    """Says whether a startd had anything to read. In check mode, it would if a change to its files is predicted.

    SIGHUP is a reconfig that needs no authorisation.
    """
    due = [(startd, changed) for startd, changed in check_files(run) if changed or predicted]
    for startd, changed in () if run.check_mode else due:
        if startd.process:
            run.system.proc.signal_once(startd.process, SIGHUP)
            clock.wait_for(partial(_has_read, run.system.proc, startd.process, startd, changed), _READ_BACK_SECONDS)
    return bool(due)


def reconfigure_or_report(run: RoleRun, predicted: bool = False) -> None:
    try:
        if reconfigure(run, predicted and run.check_mode):
            run.report.actions.append("reconfigure the startd")
    except RefusedError as refusal:
        run.report.find(action_refused, Hit(f"{run.role}: {refusal.cause}", run.role, remedy=refusal.remedy))
