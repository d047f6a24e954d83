"""Reads where a node stands."""

from __future__ import annotations

from ..base.errors import UnreadableError
from ..base.text import listed
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.gates.reconfigure import startds_of
from ..harden.gates.restart import obstacle
from ..harden.run import RoleRun
from ..model.ledger import JobsBefore
from ..system import clock
from . import soak_jobs, verify
from .claim import Claim, claim, read_claim
from .machine import FAILED, Phase
from .orders import Answer, Holder, Question
from .soak_decision import Look
from .state import NodeState

_STILL_OPEN = "the site's command calls it closed, but its startd would still take a job"


def boot_and_master(run: RoleRun) -> str:
    """Changes when HTCondor or the node restarts."""
    return f"{run.facts.node.census.boot_id}:{run.facts.unit.loaded.get('MainPID')}"


def _has_restarted(run: RoleRun) -> bool:
    notes = run.ledger.rollout
    before = notes.boot_and_master or ""
    if notes.disruption == "reboot":
        return before.partition(":")[0] != run.facts.node.census.boot_id
    return before != boot_and_master(run)


def phase_of(run: RoleRun) -> Phase:
    notes = run.ledger.rollout
    phase = Phase(notes.phase or Phase.NEW)
    if notes.halted is not None and phase not in FAILED:  # Earlier releases left a failed node in its phase.
        return Phase.HALTED
    if phase == Phase.RESTARTED and not _has_restarted(run):  # The run was killed just before.
        return Phase.CLOSED
    return phase


def look_at_jobs(run: RoleRun, phase: Phase) -> Look:
    notes = run.ledger.rollout
    # A node that still waits for its restart need not give jobs a cgroup yet.
    needs_cgroups = phase == Phase.SOAKING and verify.gives_cgroups(run)
    return soak_jobs.look(run, notes.soak_since or 0, notes.jobs_before or JobsBefore(), needs_cgroups)


def _seconds_since(moment: float | None) -> float | None:
    if moment is None:
        return None
    return max(0, clock.now() - moment)


def noted_state(run: RoleRun) -> NodeState:
    """As far as the ledger tells it."""
    notes = run.ledger.rollout
    state = NodeState(
        phase=phase_of(run),
        attempt=notes.attempt or 0,
        campaign=notes.campaign,
        purpose=notes.purpose,
        maintained=tuple(notes.maintained or ()),
        halted=notes.halted,
        stopped_by=notes.stopped_by,
        good_jobs=notes.good_jobs or 0,
        closed_for=_seconds_since(notes.closed_at),
        must_verify=bool(notes.must_verify or notes.asked),
        closed_itself=notes.closed_itself is not None,
        gave_up_since=_seconds_since(notes.gave_up_at),
    )
    if state.phase != Phase.RESTARTED:
        state = state._replace(asked=notes.asked)
    if notes.maintenance:
        state = state._replace(tasks=notes.maintenance.name)
    return state


def _with_jobs(state: NodeState, run: RoleRun) -> NodeState:
    facts = run.facts
    state = state._replace(
        jobs=len(facts.ownership.live_starters), blocked=obstacle(facts), lately=soak_jobs.jobs_lately(run)
    )
    if facts.node.config and facts.config.get("NUM_CPUS").value.isdigit():
        state = state._replace(cores=int(facts.config.get("NUM_CPUS").value))
    if facts.jobs:
        oldest = facts.jobs[0]
        label = oldest.label
        if oldest.user:
            label += f" of {oldest.user}"
        state = state._replace(oldest_job=label, oldest_job_age=facts.node.census.age(oldest.starter.process))
    has_the_change = state.phase == Phase.HARDENED and run.ledger.rollout.soak_since is not None
    if state.phase == Phase.SOAKING or has_the_change:
        state = state._replace(look=look_at_jobs(run, state.phase))
    return state


def _with_closing(state: NodeState, closing: ClosingGate) -> NodeState:
    """For a node that we hold closed."""
    other = closing.closed_by_another(closed_by_us=True)
    if other or state.phase != Phase.CLOSED:
        return state._replace(closed_by_another=other)
    if not closing.is_closed():
        return state._replace(reopened_behind_us=True)
    if not state.blocked and closing.startd_disagrees():
        return state._replace(blocked=_STILL_OPEN)
    return state


def _with_service(state: NodeState, run: RoleRun, closing: ClosingGate) -> NodeState:
    """For any other."""
    state = state._replace(
        closed_by_another=closing.closed_by_another(closed_by_us=False),
        takes_no_jobs=closing.why_no_jobs(),
        took_no_jobs=verify.TOOK_NO_JOBS in (run.ledger.rollout.baseline or ()),
    )
    if state.takes_no_jobs and closing.is_left_closed():
        return state._replace(pending=tuple(sorted({*state.pending, "reconfig"})))
    return state


def read_state(run: RoleRun, closing: ClosingGate) -> NodeState:
    unknowns = run.facts.ownership.unknowns
    if unknowns:
        raise UnreadableError(listed(unknown.reason for unknown in unknowns))
    state = _with_jobs(noted_state(run), run)
    if state.phase in (Phase.RESTARTED, Phase.MAINTAINING, *FAILED):  # Its startd may not answer.
        return state
    state = state._replace(pending=tuple(verify.pending_steps(run)))
    if state.asked and not startds_of(run):  # The site's tasks have left HTCondor stopped.
        return state
    if state.is_held_closed:
        return _with_closing(state, closing)
    return _with_service(state, run, closing)


def _holder(found: Claim) -> Holder:
    return {"claimant": found.claimant._asdict(), "age": found.age}


def answer_question(run: RoleRun, question: Question, commands: SiteCommands | None) -> Answer:
    answer: Answer = {}
    if question.claimant:
        other = claim(run.system, question.claimant, question.replaces, question.releases)
        if other:
            return {"holder": _holder(other)}
        if run.ledger != run.system.ledger_file.load():  # The run that had the node has just taken its last step.
            run = RoleRun.begin(run.role, run.options, run.observer)
    else:
        found = read_claim(run.system)
        if found and not found.is_released:
            answer["holder"] = _holder(found)
    answer["state"] = read_state(run, ClosingGate(run, commands)).to_data()
    return answer
