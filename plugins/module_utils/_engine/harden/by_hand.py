"""A person's hold on a node: what the playbooks close and open do, and the commands of those names."""

from __future__ import annotations

from functools import partial

from ..base.errors import RefusedError, RoostError
from ..base.text import counted, listed
from ..model.changes import Change
from ..model.holds import BY_HAND, checked_reason
from ..model.ledger import PersonsHold
from ..model.policy import Policy
from ..model.results import RoleResult
from ..system import clock
from ..system.clients import System
from .gates.closing import ClosingGate, SiteCommands
from .gates.timer import renew_results
from .run import RoleRun, RunOptions, run_role


def _note_hold(run: RoleRun, hold: PersonsHold | None) -> None:
    run.ledger.hold = hold
    run.workspace.save()


def _check_commands(hold: PersonsHold, commands: SiteCommands | None) -> None:
    if hold.by_command and commands is None:
        cause = f"{hold.by} has closed it with the site's command"
        raise RefusedError(cause, "Use the playbook, with the same three commands.")


def _tell_running_jobs(run: RoleRun) -> None:
    labels = [job.label for job in run.facts.jobs]
    if labels:
        run.report.notes.append(f"{counted(len(labels), 'job')} still running: {listed(labels)}")


def _shut(run: RoleRun, gate: ClosingGate, hold: PersonsHold) -> None:
    """The hold is on record first, so that a run which is killed leaves no closed node without an owner."""
    earlier_hold, earlier_files = run.ledger.hold, run.recorded
    gate.plan_closing(hold.as_hold())
    _note_hold(run, hold)
    try:
        gate.close(hold.as_hold())
    except RoostError as error:
        if gate.take_back_after(error, earlier_files):
            _note_hold(run, earlier_hold)
        raise


def _close(run: RoleRun, by: str, reason: str, commands: SiteCommands | None) -> None:
    gate = ClosingGate(run, commands, "person")
    gate.adopt_files()
    earlier = run.ledger.hold
    hold = PersonsHold(by, clock.now(), reason, gate.uses_commands)
    if earlier:
        _check_commands(earlier, commands)
        if earlier.reason == reason:
            hold = earlier._replace(by_command=gate.uses_commands)
        else:
            run.report.losses.append(f"the hold of {earlier.by} ({earlier.reason})")
    if hold != earlier or not gate.is_closed():
        _shut(run, gate, hold)
        run.report.actions.append(Change("close"))
        renew_results(run)
    _tell_running_jobs(run)


def _open(run: RoleRun, commands: SiteCommands | None) -> None:
    hold = run.ledger.hold
    if hold:
        _check_commands(hold, commands)
    gate = ClosingGate(run, commands if hold and hold.by_command else None, "person")
    gate.adopt_files()
    if hold or run.recorded:
        gate.open()
        _note_hold(run, None)
        run.report.actions.append(Change("lift-hold", hold.as_hold().text if hold else "its record was lost"))
        renew_results(run)
    if run.ledger.rollout.closed_at is not None:
        run.report.notes.append("it stays closed for a rollout. Finish that, or run revert with --tags rollout")
    elif not run.check_mode and (why := gate.why_no_jobs()):
        run.report.notes.append(f"it takes no jobs, because {why}")


def set_hold(system: System, options: RunOptions, by: str, reason: object, commands: SiteCommands | None) -> RoleResult:
    """With no reason, it lifts the hold."""
    work = partial(_open, commands=commands)
    if reason is not None:
        work = partial(_close, by=by, reason=checked_reason(reason), commands=commands)
    result, _ = run_role(system, BY_HAND, Policy(), options, work)
    return result
