"""A soaking node closes itself when the change harms its jobs. The rollout's next pass gives the verdict."""

from __future__ import annotations

from ..base.errors import RoostError
from ..base.text import as_json
from ..harden.gates.closing import ClosingGate
from ..harden.gates.timer import renew_results
from ..harden.run import RoleRun
from ..model.ledger import RolloutNotes
from ..system import clock
from . import status
from .machine import Phase
from .soak_decision import Terms, harm_to_close_for


def is_judged_by_jobs(notes: RolloutNotes) -> bool:
    """Whether the node is open, and its jobs have a change that is not verified yet."""
    has_the_change = notes.phase in (Phase.HARDENED.value, Phase.SOAKING.value) and notes.soak_since is not None
    return has_the_change and notes.soak_terms is not None and notes.closed_at is None


def _note(run: RoleRun, notes: RolloutNotes) -> None:
    run.ledger.rollout = notes
    run.workspace.save()


def close_if_harmed(run: RoleRun) -> str | None:
    """Returns the harm for which it has closed."""
    before = run.ledger.rollout
    if before.soak_terms is None or not is_judged_by_jobs(before):
        return None
    terms = Terms(is_canary=before.soak_terms.is_canary, elsewhere=before.soak_terms.elsewhere)
    harm = harm_to_close_for(status.look_at_jobs(run, status.phase_of(run)), terms)
    if harm is None:
        return None
    now = clock.now()
    # It counts as a step, so that one which was chosen for the open node is refused.
    notes = before._replace(closed_at=now, closed_itself=as_json(harm), attempt=(before.attempt or 0) + 1)
    gate = ClosingGate(run, commands=None)
    gate.plan_closing(notes.as_hold(now))
    _note(run, notes._replace(must_verify=True))
    try:
        gate.close(notes.as_hold(now))
    except RoostError as error:
        if gate.take_back_after(error, earlier_files=[]):
            _note(run, before)
        raise
    renew_results(run)
    return harm
