"""The steps that one node takes in a rollout."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..base import versions
from ..base.errors import RefusedError, RoostError
from ..base.secrets import quoted_output
from ..base.text import as_json, counted
from ..harden.endings import CouldNotProbeError
from ..harden.gates.closing import SiteCommands
from ..harden.gates.reconfigure import reconfigure, startds_of
from ..harden.gates.reload import reload_systemd
from ..harden.gates.restart import RestartFailedError
from ..harden.roles.catalog import ROLES
from ..harden.run import RoleRun
from ..model.changes import Change
from ..model.failures import Failure
from ..model.ledger import Disruption, Maintenance, RolloutNotes, SoakTerms
from ..system import clock
from . import halting, machine, soak_jobs, status, verify
from .attempt import Attempt
from .claim import is_claimed_by
from .machine import Phase, Step
from .orders import Answer, Needs, Order
from .soak_decision import Decision, Terms, decide
from .state import disruption_in_words

_NOT_UNDONE = "What they have done is not undone"
_INTERRUPTED = (
    "the site's tasks were interrupted, so it is not known how far they got. Look at the node. "
    "roost_rollout_clear runs them again, unless roost_rollout_tasks_done says that they are done"
)
_MOST_NAMES = 100


def _enlist(attempt: Attempt) -> None:
    attempt.move(Phase.ENLISTED, attempt.notes._replace(campaign=attempt.order.campaign))


def _with_checkpoint(attempt: Attempt) -> RolloutNotes:
    """What the node was like before the rollout first changed it."""
    run, notes = attempt.run, attempt.notes
    if notes.checkpoint is None:
        for role in ROLES:  # Otherwise what a lost ledger had would count as this rollout's, and be taken back.
            run.adopt_traces(role, with_settings=not attempt.order.render_only)
        notes = notes._replace(checkpoint={role: run.workspace.recorded(role) for role in ROLES})
    if notes.baseline is None:
        faults = verify.baseline(run)
        if not attempt.holds_closed and attempt.closing.why_no_jobs():
            faults.append(verify.TOOK_NO_JOBS)
        notes = notes._replace(baseline=faults, jobs_before=soak_jobs.jobs_before(run))
    return notes


def _harden(attempt: Attempt) -> None:
    attempt.move(Phase.HARDENING, _with_checkpoint(attempt)._replace(campaign=attempt.order.campaign))
    attempt.answer["followup"] = "roles"


def _end_hardening(attempt: Attempt) -> None:
    if "reconfig" in verify.pending_steps(attempt.run) and reconfigure(attempt.run):
        attempt.tell(Change("reconfigure-startd"))
    # An open node's jobs have the change from now on, also while it waits for its turn to be closed.
    notes = attempt.notes._replace(soak_since=clock.now())
    if attempt.holds_closed:
        attempt.move(Phase.CLOSED, notes)
    else:
        attempt.move(Phase.HARDENED, notes)


def _reopen_unverified(attempt: Attempt) -> None:
    attempt.open()
    attempt.move(Phase.HARDENED, attempt.notes._replace(closed_at=None))


def _close(attempt: Attempt) -> None:
    other = attempt.closing.closed_by_another(attempt.holds_closed)
    if other:
        attempt.postpone("closing", other)
        return
    attempt.closing.plan_closing(attempt.hold)
    closed_at = attempt.notes.closed_at or clock.now()
    attempt.move(Phase.CLOSED, attempt.notes._replace(closed_at=closed_at, gave_up_at=None))
    try:
        attempt.closing.close(attempt.hold)
    except RoostError:
        if not attempt.must_verify:
            with suppress(RefusedError):
                _reopen_unverified(attempt)
        raise
    attempt.tell(Change("close"))


def _maintain(attempt: Attempt) -> None:
    name = attempt.order.purpose.tasks
    if not name:
        raise RoostError("this rollout has no tasks of the site's")
    begun = Maintenance(name, versions.show(attempt.run.facts.config.version))
    notes = attempt.notes._replace(maintenance=begun, must_verify=True)
    reason = attempt.restarts.allow_maintenance(partial(attempt.move, Phase.MAINTAINING, notes))
    if reason:
        attempt.postpone("maintenance", reason)
    else:
        attempt.answer["followup"] = "tasks"


def _with_tasks_done(attempt: Attempt, needs: Needs) -> RolloutNotes:
    """An upgrade counts only once HTCondor has been restarted."""
    notes, config = attempt.notes, attempt.run.facts.node.config
    begun = notes.maintenance
    if begun is None:
        return notes
    is_upgraded = config is None or versions.show(config.version) != begun.condor_version
    if "reboot" in (needs, notes.asked):
        notes = notes._replace(asked="reboot")
    elif needs == "restart" or is_upgraded or not startds_of(attempt.run):
        notes = notes._replace(asked="restart")
    attempt.tell(Change("site-tasks", begun.name))
    names = [*(notes.maintained or ()), begun.name]
    return notes._replace(maintenance=None, maintained=names[-_MOST_NAMES:])


def _why_the_tasks_failed(attempt: Attempt) -> str | None:
    if attempt.order.reason:
        return str(as_json(quoted_output(attempt.order.reason)))
    for unknown in attempt.run.facts.unknowns:
        if unknown.part == "config":
            return f"HTCondor does not work: {unknown.reason}"
    return None


def _end_maintenance(attempt: Attempt) -> None:
    """The roles run again, and prove their settings on what the tasks have made of the node."""
    reason = _why_the_tasks_failed(attempt)
    if reason:
        halting.fail(attempt, Failure("site-tasks", f"the site's tasks failed: {reason.rstrip('. ')}. {_NOT_UNDONE}"))
    else:
        attempt.move(Phase.HARDENING, _with_tasks_done(attempt, attempt.order.needs))


def _announce(attempt: Attempt, disruption: Disruption) -> None:
    notes = attempt.notes._replace(disruption=disruption, boot_and_master=status.boot_and_master(attempt.run))
    attempt.move(Phase.RESTARTED, notes)


def _restart(attempt: Attempt) -> None:
    try:
        reason = attempt.restarts.restart(partial(_announce, attempt, "restart"))
    except RestartFailedError as error:
        halting.fail(attempt, Failure("verification", str(error)))
        return
    if reason:
        attempt.postpone("restart", reason)


def _reboot(attempt: Attempt) -> None:
    reason = attempt.restarts.allow_reboot(partial(_announce, attempt, "reboot"))
    if reason:
        attempt.postpone("reboot", reason)
    else:
        attempt.answer["followup"] = "reboot"
        attempt.tell(Change("reboot"))


def _what_it_lacks(attempt: Attempt) -> str | None:
    """Of all that this rollout is for."""
    state = status.noted_state(attempt.run)._replace(pending=verify.pending_steps(attempt.run))
    if state.disruption:
        return f"it has not had its {disruption_in_words(state.disruption)}"
    return None


def _conclude(attempt: Attempt, good_jobs: int) -> None:
    """The one place where a node becomes done."""
    reason = attempt.closing.why_no_jobs() or _what_it_lacks(attempt)
    if reason:
        attempt.postpone("verdict", reason)
        return
    notes = attempt.notes
    kept = RolloutNotes(campaign=notes.campaign, attempt=notes.attempt, maintained=notes.maintained)
    if good_jobs:
        attempt.tell(Change("jobs-started", counted(good_jobs, "real job")))
        kept = kept._replace(good_jobs=good_jobs)
    attempt.move(Phase.DONE, kept)
    attempt.tell(Change("verified"))


def _fault(attempt: Attempt) -> str | None:
    if attempt.order.phase != Phase.RESTARTED:
        return verify.new_fault(attempt.run, None)
    absent = verify.await_startd(attempt.run, attempt.closing)
    if absent:
        return absent
    if attempt.commands and not attempt.closing.is_closed():  # The site's closing did not survive.
        attempt.closing.close(attempt.hold)
    return verify.new_fault(attempt.run, attempt.notes.disruption)


def _begin_soak(attempt: Attempt) -> None:
    notes = attempt.notes
    if attempt.holds_closed or not notes.soak_since:
        notes = notes._replace(soak_since=clock.now())
    attempt.open()
    attempt.move(Phase.SOAKING, notes._replace(closed_at=None, asked=None, must_verify=None))


def _verify(attempt: Attempt) -> None:
    run = attempt.run
    if attempt.order.phase == Phase.CLOSED and (lack := _what_it_lacks(attempt)):
        attempt.postpone("verification", lack)
        return
    if not attempt.holds_closed and attempt.closing.is_left_closed():
        attempt.closing.remove_files()
        attempt.tell(Change("reopen"))
        return  # What it needs next is chosen anew.
    if not attempt.holds_closed and "reload" in verify.pending_steps(run):
        reload_systemd(run)  # It refuses while an edit of the site's waits, and so the node is not done.
    try:
        fault = _fault(attempt)
    except CouldNotProbeError as error:
        run.could_not_probe(error)
        attempt.answer["stalled"] = f"it could not be verified: {error}"
        return
    if fault:
        halting.fail(attempt, Failure("verification", fault))
        return
    _begin_soak(attempt)
    if not attempt.order.terms.soaks:
        _conclude(attempt, good_jobs=0)


def _judge(attempt: Attempt) -> None:
    """Jobs may have ended since the controller looked, so the node has the last word."""
    look = status.look_at_jobs(attempt.run, attempt.order.phase)
    verdict = decide(look, attempt.order.terms)
    if verdict.decision == Decision.REJECT:
        halting.reject(attempt, verdict.reason)
    elif verdict.decision == Decision.ACCEPT and attempt.order.step == Step.ACCEPT:
        attempt.answer["reason"] = verdict.reason
        _conclude(attempt, look.good)
    else:
        attempt.postpone("verdict", verdict.reason)


def _reopen(attempt: Attempt) -> None:
    verdict = decide(status.look_at_jobs(attempt.run, attempt.order.phase), attempt.order.terms)
    if verdict.decision == Decision.REJECT:
        attempt.postpone("opening", verdict.reason)
        return
    attempt.open()
    attempt.note(attempt.notes._replace(closed_at=None, closed_itself=None, must_verify=None))


def _give_up(attempt: Attempt) -> None:
    if attempt.must_verify:
        attempt.postpone("opening", "it has not been verified")
        return
    _reopen_unverified(attempt)
    attempt.note(attempt.notes._replace(gave_up_at=clock.now()))


def _fail(attempt: Attempt) -> None:
    if attempt.order.phase == Phase.MAINTAINING:
        halting.fail(attempt, Failure("site-tasks", f"{_INTERRUPTED}. {_NOT_UNDONE}"))
    else:
        halting.fail(attempt, Failure("verification", attempt.order.reason))


def _clear(attempt: Attempt) -> None:
    """The baseline stays. A new one would excuse the faults and the failed jobs that halted the node."""
    notes = attempt.notes
    we_disrupted_it = bool(notes.maintenance or notes.disruption)
    if attempt.order.tasks_done:
        notes = _with_tasks_done(attempt, "restart")
    if attempt.holds_closed and we_disrupted_it and not startds_of(attempt.run):
        notes = notes._replace(asked=notes.asked or "restart")
    notes = notes._replace(halted=None, stopped_by=None, maintenance=None, must_verify=attempt.holds_closed)
    notes = notes._replace(checkpoint=None, disruption=None, boot_and_master=None, soak_since=None, closed_itself=None)
    attempt.move(Phase.ENLISTED, notes)
    attempt.tell(Change("clear-halt"))


def _stop(attempt: Attempt) -> None:
    attempt.note(attempt.notes._replace(stopped_by=attempt.order.reason))
    if not attempt.holds_closed or attempt.must_verify:
        return
    if attempt.order.phase == Phase.CLOSED:
        _reopen_unverified(attempt)
    else:
        attempt.open()
        attempt.note(attempt.notes._replace(closed_at=None))


def _resume(attempt: Attempt) -> None:
    attempt.note(attempt.notes._replace(stopped_by=None))


def _remember(attempt: Attempt) -> None:
    """Every step notes the purpose."""


_STEPS: dict[Step, Callable[[Attempt], None]] = {
    Step.ENLIST: _enlist,
    Step.HARDEN: _harden,
    Step.END_HARDENING: _end_hardening,
    Step.CLOSE: _close,
    Step.MAINTAIN: _maintain,
    Step.END_MAINTENANCE: _end_maintenance,
    Step.RESTART: _restart,
    Step.REBOOT: _reboot,
    Step.VERIFY: _verify,
    Step.ACCEPT: _judge,
    Step.GIVE_UP: _give_up,
    Step.REJECT: _judge,
    Step.REOPEN: _reopen,
    Step.FAIL: _fail,
    Step.RESTORE: halting.restore,
    Step.CLEAR: _clear,
    Step.STOP: _stop,
    Step.RESUME: _resume,
    Step.REMEMBER: _remember,
}


def _is_stale(run: RoleRun, order: Order) -> bool:
    if not is_claimed_by(run.system, order.run):
        return True
    if order.phase != status.phase_of(run):
        return True
    return order.attempt != (run.ledger.rollout.attempt or 0)


def _soak_terms(terms: Terms) -> SoakTerms | None:
    if not terms.jobs:
        return None
    return SoakTerms(terms.is_canary, terms.elsewhere)


def take_step(run: RoleRun, order: Order, commands: SiteCommands | None) -> Answer:
    if run.check_mode:
        return {}
    if _is_stale(run, order):
        return {"stale": True}
    if not machine.may_take(order.phase, order.step):
        raise RoostError(f"a node that is {order.phase.value} cannot take the step {order.step.value}")
    attempt = Attempt(run, order, commands)
    notes = attempt.notes._replace(attempt=order.attempt + 1, purpose=order.purpose)
    attempt.note(notes._replace(soak_terms=_soak_terms(order.terms)))
    _STEPS[order.step](attempt)
    return attempt.answer
