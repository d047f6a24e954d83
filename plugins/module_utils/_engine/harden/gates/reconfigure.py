"""The gate for reconfiguring the startd, which then reads all that anyone has changed in its files.

So it goes ahead only for our own changes, unless the node is closed and empty.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from signal import SIGHUP

from ...base import names, versions
from ...base.errors import RefusedError, RoostError, UnreadableError
from ...base.text import listed
from ...model import startd_settings
from ...model.changes import Change
from ...model.node import Process
from ...model.startd_settings import StartdSettings
from ...model.unread_settings import changed_names
from ...system import clock
from ...system.startd import Slot, Startd
from ..run import RoleRun
from .unread_edits import edits_of_others

_READ_BACK_SECONDS = 300  # At a reconfig the startd tests Docker and Apptainer, and answers nobody meanwhile.
_BACKFILL = re.compile(r"SLOT_TYPE_[0-9]+_BACKFILL")
MOST_NAMED = 20
_CORRECT = "Correct that, and run again."
_BY_HAND = "Correct that and run again. If it is as you want it, run condor_reconfig first."


def startds_of(run: RoleRun) -> list[Startd]:
    """Those of HTCondor's service. Another instance has files and a unit of its own."""
    facts = run.facts
    service = facts.unit.loaded.get("ControlGroup")
    hierarchy = facts.layout.unit_hierarchy
    startds = []
    for program in facts.ownership.running(names.STARTD):
        if names.service_of(program.cgroups.get(hierarchy, "")) == service:
            startds.append(Startd.of(program, run.condor))
    return startds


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


def _is_working(slots: Iterable[Slot]) -> bool:
    return any(slot.activity not in ("Idle", "Benchmarking") for slot in slots)


def _takes_no_job(run: RoleRun, startd: Startd, slots: Iterable[Slot]) -> bool:
    if all(slot.takes_no_job for slot in slots):
        return True
    # Requirements that are false without a job may be true with one. They count only if we have closed the node.
    is_held = run.ledger.rollout.closed_at is not None or run.ledger.hold is not None
    return is_held and startd.shows_all_false("Requirements")


def is_closed_and_empty(run: RoleRun) -> bool:
    """No job runs here, and none can start. The startd is asked first, so that a job that slips in is seen."""
    startds = startds_of(run)
    try:
        for startd in startds:
            slots = startd.slots()
            if _is_working(slots) or not _takes_no_job(run, startd, slots):
                return False
    except UnreadableError:
        return False
    facts = run.look()
    may_start_one = not startds and bool(facts.ownership.running(names.MASTER))
    return not facts.is_busy and not may_start_one


def _has_backfill_slot(stored: StartdSettings) -> bool:
    switches = [setting.value.lower() for name, setting in stored.items() if _BACKFILL.fullmatch(name)]
    return "true" in switches


def _check_own_changes(run: RoleRun, affected: list[str], stored: StartdSettings, slots: list[Slot]) -> None:
    evicting = startd_settings.evicting_change(affected, stored, attributes_of(slots))
    if evicting:
        cause = f"the startd has not read {evicting} yet, which could evict, suspend or hold the running jobs"
        raise RefusedError(cause, "Run again when the node is empty. If that is wanted, run condor_reconfig first.")
    version = run.facts.config.version
    if _has_backfill_slot(stored) and run.facts.node.has_gpus and version in versions.RECONFIG_DROPS_BACKFILL_GPUS:
        cause = f"in HTCondor {versions.show(version)}, a reconfig takes the GPUs from the backfill slot"
        upgrade = versions.upgrade(version, versions.RECONFIG_DROPS_BACKFILL_GPUS)
        raise RefusedError(cause, f"{upgrade}, or run again when the node is empty.")


def _check(run: RoleRun, startd: Startd) -> list[str]:
    stored = checked_files(startd)
    try:
        running = startd.running()
        in_files = startd.in_files()
        slots = startd.slots()
        changed = changed_names(running, in_files)
        waiting = edits_of_others(run, startd, running, in_files, stored)
    except UnreadableError as error:
        cause = f"it is not known what the startd would read anew: {error}"
        raise RefusedError(cause, "See the StartLog, and that root may query the startd.") from error
    affected = startd_settings.affected_by(changed, stored)
    unsound = startd_settings.unsound_value(affected, stored, startd.evaluate)
    if unsound:
        raise RefusedError(f"the startd might exit on reading its files, since {unsound}", _BY_HAND)
    if waiting and not is_closed_and_empty(run):
        cause = f"a reconfig would also activate changes that are not ours: {listed(waiting, MOST_NAMED)}"
        raise RefusedError(cause, "Take them back or, if you want them now, run condor_reconfig. Then run again.")
    if run.facts.is_busy or _is_working(slots):
        _check_own_changes(run, affected, stored, slots)
    return changed


def check_files(run: RoleRun) -> list[tuple[Startd, list[str]]]:
    """Each startd, with the settings that it has not read yet. Raises RefusedError if it must not read them."""
    run.system.deadline.restart()
    if run.facts.node.config is None:
        reasons = "; ".join(unknown.reason for unknown in run.facts.node.unknowns if unknown.part == "config")
        raise RefusedError(f"the startd would exit on reading its files: {reasons}", _CORRECT)
    startds = startds_of(run)
    doubts = run.facts.ownership.doubts
    if doubts and not startds:
        raise RefusedError(f"the startd cannot be told: {doubts[0].reason}", _CORRECT)
    return [(startd, _check(run, startd)) for startd in startds]


def _has_read(run: RoleRun, process: Process, startd: Startd, changed: list[str]) -> bool:
    """It reads all its files at once, so one setting that it now has is enough."""
    if not run.system.proc.is_alive(process):
        raise RoostError(f"the startd {process.pid} exited when it was reconfigured: see the StartLog")
    run.system.deadline.restart()
    still_unread = changed_names(startd.running(), startd.in_files())
    return any(name not in still_unread for name in changed)


def _make_it_read(run: RoleRun, startd: Startd, changed: list[str]) -> None:
    """SIGHUP is a reconfig that needs no authorisation."""
    if startd.process is None:
        return
    run.system.proc.signal_once(startd.process, SIGHUP)
    if not clock.wait_for(partial(_has_read, run, startd.process, startd, changed), _READ_BACK_SECONDS):
        raise UnreadableError(f"the startd was told to read its files, and has not: {listed(changed)}")


def reconfigure(run: RoleRun, predicted: bool = False) -> bool:
    """Says whether a startd had anything to read. In check mode, it would if a change to its files is predicted."""
    due = [(startd, changed) for startd, changed in check_files(run) if changed or predicted]
    if not run.check_mode:
        for startd, changed in due:
            _make_it_read(run, startd, changed)
    return bool(due)


def reconfigure_or_report(run: RoleRun, predicted: bool = False) -> None:
    try:
        if reconfigure(run, predicted and run.check_mode):
            run.report.actions.append(Change("reconfigure-startd"))
    except RefusedError as refusal:
        run.leave_pending("reconfig", refusal)
