"""A node that fails: it halts the rollout and gets its earlier settings back. A closed node stays closed."""

from __future__ import annotations

from ..base.errors import RefusedError, RoostError
from ..base.text import as_json
from ..harden.fulfil import restore_roles
from ..harden.gates.reconfigure import reconfigure
from ..harden.roles.catalog import ROLES
from ..model.changes import Change
from ..model.failures import Failure
from ..system import clock
from . import verify
from .attempt import Attempt
from .machine import Phase

_MIGHT_OPEN = "the site's closing might not survive it"
_NO_CHECKPOINT = "its settings were not taken back, because the ledger has no record of the earlier ones"


def _halt(attempt: Attempt, phase: Phase, failure: Failure) -> None:
    attempt.move(phase, attempt.notes._replace(halted=as_json(failure.reason)))
    attempt.answer["halted"] = failure.reason
    attempt.answer["failure_kind"] = failure.kind


def _why_not_restarted(attempt: Attempt) -> str | None:
    if attempt.commands:
        return _MIGHT_OPEN
    try:
        return attempt.restarts.restart_again()
    except RefusedError as refusal:
        return refusal.cause


def _activate_earlier_settings(attempt: Attempt) -> list[str]:
    """Returns what could not be done."""
    left_undone = []
    if attempt.notes.disruption:
        reason = _why_not_restarted(attempt)
        if reason is None:
            return []
        left_undone.append(f"HTCondor was not restarted with its previous settings, because {reason}")
    try:
        reconfigure(attempt.run)
    except RefusedError as refusal:
        left_undone.append(f"it was not reconfigured, because {refusal.cause}")
    return left_undone


def _take_back(attempt: Attempt, reason: str) -> list[str]:
    run, checkpoint = attempt.run, attempt.notes.checkpoint
    if checkpoint is None:  # An empty one would remove all that was ever hardened here.
        raise RoostError(f"{reason}; {_NO_CHECKPOINT}")
    run.look()
    restore_roles(run, {role: checkpoint.get(role, []) for role in ROLES})
    run.look()
    return _activate_earlier_settings(attempt)


def fail(attempt: Attempt, failure: Failure) -> None:
    _halt(attempt, Phase.RESTORING, failure)
    try:
        left_undone = _take_back(attempt, failure.reason)
    except RoostError:
        _halt(attempt, Phase.HALTED, failure)
        raise
    _halt(attempt, Phase.HALTED, failure._replace(reason="; ".join([failure.reason, *left_undone])))


def _close_failing_node(attempt: Attempt) -> str:
    """Returns why it could not, ready to end a sentence."""
    run = attempt.run
    try:
        # A person may lift their hold at any time, so the rollout needs its own.
        if run.ledger.hold or not attempt.closing.closed_by_another(closed_by_us=False):
            attempt.note(attempt.notes._replace(closed_at=attempt.notes.closed_at or clock.now()))
            attempt.closing.close(attempt.hold)
            attempt.tell(Change("close"))
    except RoostError as error:
        if not attempt.closing.uses_commands and not run.recorded:
            attempt.note(attempt.notes._replace(closed_at=None))
        return f"; it could not be closed, because {error}"
    return ""


def reject(attempt: Attempt, harm: str) -> None:
    """Closing comes first: such a node fails jobs as fast as it gets them."""
    attempt.note(attempt.notes._replace(must_verify=True))
    _halt(attempt, Phase.RESTORING, Failure("verification", harm))
    harm += _close_failing_node(attempt)
    harm += verify.causes_since(attempt.run, attempt.notes.soak_since or 0)
    fail(attempt, Failure("verification", harm))


def restore(attempt: Attempt) -> None:
    """For a run that was killed while it did so."""
    reason = attempt.notes.halted or ""
    if attempt.must_verify:
        reason += _close_failing_node(attempt)
    if attempt.notes.maintenance:
        fail(attempt, Failure("site-tasks", reason))
    else:
        fail(attempt, Failure("verification", reason))
