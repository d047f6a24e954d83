"""The gate for reconfiguring the startd, which then reads all that anyone has changed in its files."""

from __future__ import annotations

import signal
from collections.abc import Iterable
from functools import partial

from ... import names, startd_settings
from ...deadline import wait_for
from ...errors import RefusedError, RoostError, UnreadableError
from ...observe import procfs
from ...observe.startd import Slot, Startd, evaluate, read_stored
from ...repair.pin import Pin
from ...startd_settings import Settings
from ..session import Session

_READ_BACK_SECONDS = 30
_CORRECT = "Correct that, and run again."
_BY_HAND = "Correct that and run again. If it is as you want it, run condor_reconfig first."


def startds_of(session: Session) -> list[Startd]:
    """Those of HTCondor's service. Another instance has files and a unit of its own."""
    scene = session.scene
    service, hierarchy = scene.unit.loaded.get("ControlGroup"), scene.layout.unit_hierarchy
    running = scene.ownership.running(names.STARTD)
    ours = [one for one in running if names.service_of(one.cgroups.get(hierarchy, "")) == service]
    return [Startd.of(program, session.condor) for program in ours]


def attributes_of(slots: Iterable[Slot]) -> dict[str, str]:
    """By name, the expressions that any of the slots has."""
    joined: dict[str, set[str]] = {"REQUIREMENTS": {startd_settings.START, startd_settings.WITHIN_LIMITS}}
    for slot in slots:
        for name, expression in slot.expressions.items():
            joined.setdefault(name, set()).add(expression)
    return {name: " ".join(expressions) for name, expressions in joined.items()}


def _check_policy(session: Session, stored: Settings) -> None:
    broken = startd_settings.broken_policy(stored, partial(evaluate, session.condor))
    if broken:
        raise RefusedError(f"the startd would exit on reading its files, since {broken}", _CORRECT)


def _check(session: Session, startd: Startd) -> list[str]:
    try:
        stored = startd.stored()
    except UnreadableError as error:
        raise RefusedError(f"the startd would exit on reading its files: {error}", _CORRECT) from error
    _check_policy(session, stored)
    try:
        running, slots = startd.running(), startd.slots()
    except UnreadableError as error:
        cause = f"it is not known what the startd would read anew: {error}"
        raise RefusedError(cause, "See the StartLog, and that root may query the startd.") from error
    changed = startd_settings.unread(running, startd.in_files())
    doubt = startd_settings.doubtful_change(changed, running, stored, partial(evaluate, session.condor))
    if doubt:
        raise RefusedError(f"the startd might exit on reading its files, since {doubt}", _BY_HAND)
    is_busy = session.is_busy or any(slot.activity not in ("Idle", "Benchmarking") for slot in slots)
    evicting = is_busy and startd_settings.evicting_change(changed, stored, attributes_of(slots))
    if evicting:
        cause = f"the startd has not read {evicting} yet, which could evict, suspend or hold the running jobs"
        raise RefusedError(
            cause, "Run again when the node is empty. If it is as you want it, run condor_reconfig first."
        )
    return changed


def check_files(session: Session) -> list[tuple[Startd, list[str]]]:
    """Each startd, with the settings that it has not read yet. Raises RefusedError if it must not read them."""
    session.deadline.restart()
    if session.scene.node.config is None:
        reasons = "; ".join(unknown.reason for unknown in session.scene.node.unknowns if unknown.part == "config")
        raise RefusedError(f"the startd would exit on reading its files: {reasons}", _CORRECT)
    startds, doubts = startds_of(session), session.scene.ownership.doubts
    if doubts and not startds:
        raise RefusedError(f"the startd cannot be told: {doubts[0].reason}", _CORRECT)
    return [(startd, _check(session, startd)) for startd in startds]


def check_files_alone(session: Session) -> None:
    """Where no startd answers, there is none to compare them with."""
    try:
        _check_policy(session, read_stored(session.condor))
    except UnreadableError as error:
        raise RefusedError(f"the startd would exit on reading its files: {error}", _CORRECT) from error


def _has_read(startd: Startd, changed: list[str]) -> bool:
    process = startd.program.process
    if not procfs.is_alive(process):
        raise RoostError(f"the startd {process.pid} exited when it was reconfigured: see the StartLog")
    return not set(changed) <= set(startd_settings.unread(startd.running(), startd.in_files()))


def reconfigure(session: Session, predicted: bool = False) -> bool:
    """Says whether a startd had anything to read. In check mode, it would if a change to its files is predicted.

    SIGHUP is a reconfig that needs no authorisation.
    """
    due = [(startd, changed) for startd, changed in check_files(session) if changed or predicted]
    for startd, changed in () if session.check_mode else due:
        Pin.send_once(startd.program.process, signal.SIGHUP)
        wait_for(partial(_has_read, startd, changed), _READ_BACK_SECONDS)
    return bool(due)


def reconfigure_or_report(session: Session, predicted: bool = False) -> None:
    try:
        if reconfigure(session, predicted and session.check_mode):
            session.actions.append("reconfigure the startd")
    except RefusedError as refusal:
        session.report(refusal)
