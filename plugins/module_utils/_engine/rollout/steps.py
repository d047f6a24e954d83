"""The steps that one node takes in a rollout. Each is written to the ledger before it is taken."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypedDict

from ..base import versions
from ..base.errors import RefusedError, RoostError, UnreadableError
from ..base.secrets import quoted_output
from ..base.text import as_json, counted, listed
from ..harden.endings import CouldNotProbeError
from ..harden.fulfil import restore_roles
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.gates.reconfigure import reconfigure, startds_of
from ..harden.gates.reload import reload_systemd
from ..harden.gates.restart import RestartFailedError, RestartGate, obstacle
from ..harden.roles.catalog import ROLES
from ..harden.run import RoleRun
from ..model.changes import Change
from ..model.failures import Failure, FailureKind
from ..model.ledger import Maintenance, RolloutNotes
from ..system import clock
from . import verify
from .state import CLOSED, DONE, ENLISTED, HARDENED, HARDENING, MAINTAINING, RESTARTED, SOAKING, NodeState

STEPS = (
    *("status", "enlist", "harden", "hardened", "close", "maintain", "maintained", "restart", "reboot"),
    *("verify", "accept", "reject", "give_up", "fail", "stop", "clear"),
)
_MIGHT_OPEN = "the site's closing might not survive it"
_STILL_OPEN = "the site's command calls it closed, but its startd would still take a job"
_NOT_UNDONE = "What they have done is not undone"
_INTERRUPTED = (
    "the site's tasks were interrupted, so it is not known how far they got. Look at the node. "
    "roost_rollout_clear runs them again, unless roost_rollout_tasks_done says that they are done"
)
_TOOK_NO_JOBS = "takes no jobs"
_MOST_NAMES = 100


class StepRequest(NamedTuple):
    step: str
    campaign: str = ""
    reason: str = ""
    commands: SiteCommands | None = None
    name: str = ""
    """Of the site's tasks."""
    needs: str = "nothing"
    """What they have asked for."""
    tasks_done: bool = False
    soak: bool = False


class StepAnswer(TypedDict, total=False):
    state: Mapping[str, object]
    followup: str
    postponed: bool
    stalled: str
    halted: str
    failure_kind: FailureKind


class Rollout:
    def __init__(self, run: RoleRun, request: StepRequest) -> None:
        self.run, self.request, self.report = run, request, run.report
        self.closing = ClosingGate(run, request.commands)
        self.restarts = RestartGate(run, self.closing)
        self.answer: StepAnswer = {}

    @property
    def notes(self) -> RolloutNotes:
        return self.run.ledger.rollout

    @property
    def _baseline(self) -> list[str]:
        return list(self.notes.baseline or ())

    def _note(self, notes: RolloutNotes) -> None:
        self.run.ledger.rollout = notes
        self.run.workspace.save()

    def _life(self) -> str:
        """Changes when HTCondor or the node restarts."""
        facts = self.run.facts
        return f"{facts.node.census.boot_id}:{facts.unit.loaded.get('MainPID')}"

    def _has_restarted(self) -> bool:
        before, now = self.notes.life or "", self._life()
        if self.notes.disruption == "reboot":
            return bool(before.partition(":")[0] != now.partition(":")[0])
        return bool(before != now)

    def _with_jobs(self, state: NodeState) -> NodeState:
        facts, notes = self.run.facts, self.notes
        census, cores = facts.node.census, facts.node.config.get("NUM_CPUS").value if facts.node.config else ""
        state = state._replace(cores=int(cores) if cores.isdigit() else 0)
        for job in facts.jobs[:1]:
            oldest = job.label + (f" of {job.user}" if job.user else "")
            state = state._replace(oldest_job=oldest, oldest_job_age=census.age(job.starter.process))
        if state.phase in (HARDENED, SOAKING) and notes.soak_since and not notes.halted:
            good, failed, harm = verify.soak_verdict(self.run)
            soaking_for = max(0, clock.now() - (notes.soak_since or 0))
            state = state._replace(soaking_for=soaking_for, good_starts=good, failed_starts=failed, harm=harm)
        return state._replace(usual_gap=(notes.jobs_before or verify.jobs_so_far(self.run)).usual_gap)

    def _with_service(self, state: NodeState) -> NodeState:
        reason = self.closing.why_no_jobs()
        if reason and self.closing.is_left_closed():
            state = state._replace(pending=tuple(sorted({*state.pending, "reconfig"})))
        return state._replace(takes_no_jobs=reason, took_no_jobs=_TOOK_NO_JOBS in self._baseline)

    def state(self) -> NodeState:
        facts, notes = self.run.facts, self.notes
        if facts.ownership.unknowns:
            raise UnreadableError(listed(unknown.reason for unknown in facts.ownership.unknowns))
        phase, closed_at, asked = notes.phase, notes.closed_at, notes.asked
        if phase == RESTARTED and not self._has_restarted():  # The run was killed just before.
            phase = CLOSED
        is_settled = phase not in (RESTARTED, MAINTAINING) and not notes.halted
        is_up = is_settled and not (asked and not startds_of(self.run))
        other = self.closing.closed_by_another(closed_at is not None) if is_up else None
        is_closed = is_up and phase == CLOSED and not other and self.closing.is_closed()
        state = NodeState(
            campaign=notes.campaign,
            phase=phase,
            pending=tuple(verify.pending_steps(self.run)) if is_settled else (),
            jobs=len(facts.ownership.live_starters),
            closed_for=closed_at and max(0, clock.now() - closed_at),
            reopened_behind_us=is_up and phase == CLOSED and not other and not is_closed,
            closed_by_another=other,
            blocked=obstacle(facts) or (_STILL_OPEN if is_closed and self.closing.startd_disagrees() else None),
            gave_up_since=notes.gave_up_at and clock.now() - notes.gave_up_at,
            halted=notes.halted,
            stopped_by=notes.stopped_by,
            maintained=tuple(notes.maintained or ()),
            asked=None if phase == RESTARTED else asked,
        )
        if is_up and closed_at is None:
            state = self._with_service(state)
        return self._with_jobs(state)

    def status(self) -> None:
        self.answer["state"] = self.state()._asdict()

    def enlist(self) -> None:
        self._note(self.notes._replace(campaign=self.request.campaign, phase=ENLISTED))

    def harden(self) -> None:
        """The roles run next."""
        if self.notes.checkpoint is None:
            edits = {role: self.run.workspace.recorded(role) for role in ROLES}
            before, faults = verify.jobs_so_far(self.run), verify.baseline(self.run)
            if self.notes.closed_at is None and self.closing.why_no_jobs():
                faults.append(_TOOK_NO_JOBS)
            self._note(self.notes._replace(checkpoint=edits, baseline=faults, jobs_before=before))
        self._note(self.notes._replace(campaign=self.request.campaign, phase=HARDENING))
        self.answer["followup"] = "harden"

    def hardened(self) -> None:
        if "reconfig" in verify.pending_steps(self.run) and reconfigure(self.run):
            self.report.actions.append(Change("reconfigure-startd"))
        # An open node's jobs have the change from now on, also while it waits for its turn to be closed.
        phase = CLOSED if self.notes.closed_at is not None else HARDENED
        self._note(self.notes._replace(phase=phase, soak_since=clock.now()))

    def close(self) -> None:
        other = self.closing.closed_by_another(self.notes.closed_at is not None)
        if other:
            self.report.notes.append(f"not closed, because {other}")
            return
        self.closing.plan_closing()
        self._note(self.notes._replace(phase=CLOSED, closed_at=self.notes.closed_at or clock.now(), gave_up_at=None))
        try:
            self.closing.close()
        except RoostError:
            with suppress(RefusedError):
                self._open(HARDENED)
            raise
        self.report.actions.append(Change("close"))

    def _open(self, phase: str | None) -> None:
        if self.notes.closed_at is not None:
            self.closing.open()
            self.report.actions.append(Change("reopen"))
        self._note(self.notes._replace(phase=phase, closed_at=None))

    def _announce(self, disruption: str) -> None:
        # Orphans that jobs left during the drain are not the rollout's doing.
        baseline = self._baseline + [fault for fault in verify.faults(self.run) if fault == "orphan-process"]
        self._note(self.notes._replace(phase=RESTARTED, disruption=disruption, life=self._life(), baseline=baseline))

    def _postpone(self, disruption: str, reason: str) -> None:
        self.report.notes.append(f"no {disruption} yet, because {reason}")
        self.answer["postponed"] = True

    def maintain(self) -> None:
        """The site's tasks run next."""
        begun = Maintenance(self.request.name, versions.show(self.run.facts.config.version))
        reason = self.restarts.allow_maintenance(
            lambda: self._note(self.notes._replace(phase=MAINTAINING, maintenance=begun))
        )
        if reason:
            self._postpone("maintenance", reason)
        else:
            self.answer["followup"] = "maintain"

    def _finish_maintenance(self, needs: str) -> None:
        """An upgrade counts only once HTCondor has been restarted."""
        begun, config = self.notes.maintenance, self.run.facts.node.config
        if begun is None:
            return
        is_upgraded = config is None or versions.show(config.version) != begun.condor_version
        needs_restart = needs == "restart" or is_upgraded or not startds_of(self.run)
        asked = "reboot" if "reboot" in (needs, self.notes.asked) else "restart" if needs_restart else self.notes.asked
        names = [*(self.notes.maintained or ()), begun.name][-_MOST_NAMES:]
        self._note(self.notes._replace(maintenance=None, maintained=names, asked=asked))
        self.report.actions.append(Change("site-tasks", begun.name))

    def maintained(self) -> None:
        """The roles run again, and prove their settings on what the tasks have made of the node."""
        unread = (f"HTCondor does not work: {one.reason}" for one in self.run.facts.unknowns if one.part == "config")
        reason = as_json(quoted_output(self.request.reason)) or next(unread, None)
        if reason:
            self._fail(f"the site's tasks failed: {reason.rstrip('. ')}. {_NOT_UNDONE}", "site-tasks")
            return
        self.run.ledger.rollout = self.notes._replace(phase=HARDENING)
        self._finish_maintenance(self.request.needs)

    def restart(self) -> None:
        try:
            reason = self.restarts.restart(partial(self._announce, "restart"))
        except RestartFailedError as error:
            self._fail(str(error))
            return
        if reason:
            self._postpone("restart", reason)

    def reboot(self) -> None:
        reason = self.restarts.allow_reboot(partial(self._announce, "reboot"))
        if reason:
            self._postpone("reboot", reason)
        else:
            self.answer["followup"] = "reboot"
            self.report.actions.append(Change("reboot"))

    def _fault(self) -> str | None:
        restarted = self.notes.phase == RESTARTED
        absent = verify.await_startd(self.run, self.closing) if restarted else None
        if absent:
            return absent
        if restarted and self.request.commands and not self.closing.is_closed():  # The site's closing did not survive.
            self.closing.close()
        return verify.new_fault(self.run, self.notes.disruption if restarted else None)

    def verify(self) -> None:
        if self.notes.closed_at is None and self.closing.is_left_closed():
            self.closing.remove_files()
            self.report.actions.append(Change("reopen"))
            return  # What it needs next is chosen anew.
        if self.notes.closed_at is None and "reload" in verify.pending_steps(self.run):
            reload_systemd(self.run)  # It refuses while an edit of the site's waits, and so the node is not done.
        try:
            fault = self._fault()
        except CouldNotProbeError as error:
            self.run.could_not_probe(error)
            self.answer["stalled"] = f"it could not be verified: {error}"
            return
        if fault:
            self._fail(fault)
            return
        if self.notes.phase == RESTARTED:
            self.run.ledger.rollout = self.notes._replace(asked=None)
        since = self.notes.soak_since if self.notes.closed_at is None else None
        self.run.ledger.rollout = self.notes._replace(soak_since=since or clock.now())
        self._open(SOAKING)
        if not self.request.soak:
            self._conclude()

    def _conclude(self, good_starts: int = 0) -> None:
        """The one place where a node becomes verified."""
        reason = self.closing.why_no_jobs()
        if reason:
            self._postpone("verdict", reason)
            return
        if good_starts:
            self.report.actions.append(Change("jobs-started", counted(good_starts, "real job")))
        self._note(self.notes.without_attempt()._replace(phase=DONE, gave_up_at=None))
        self.report.actions.append(Change("verified"))

    def accept(self) -> None:
        """Jobs may have failed since the controller looked."""
        good, _, harm = verify.soak_verdict(self.run)
        if harm:
            self._reject(harm)
            return
        self._conclude(good)

    def reject(self) -> None:
        harm = verify.soak_verdict(self.run).harm
        if harm:
            self._reject(harm)

    def _reject(self, harm: str) -> None:
        """Closing comes first: such a node fails jobs as fast as it gets them."""
        self._halt(Failure("verification", harm))
        try:
            if not self.closing.closed_by_another(closed_by_us=False):
                self._note(self.notes._replace(closed_at=clock.now()))
                self.closing.close()
                self.report.actions.append(Change("close"))
        except RoostError as error:
            is_ours = self.request.commands or self.run.workspace.recorded(self.run.role)
            self._note(self.notes._replace(closed_at=self.notes.closed_at if is_ours else None))
            harm = f"{harm}; it could not be closed, because {error}"
        self._fail(harm + verify.causes_since(self.run, self.notes.soak_since or 0))

    def _halt(self, failure: Failure) -> None:
        self._note(self.notes._replace(halted=as_json(failure.reason)))
        self.answer["halted"] = failure.reason
        self.answer["failure_kind"] = failure.kind

    def _fail(self, fault: str, kind: FailureKind = "verification") -> None:
        """A closed node stays closed: it has not been verified."""
        self._halt(Failure(kind, fault))
        self.run.look()
        earlier = self.notes.checkpoint or {}
        restore_roles(self.run, {role: earlier.get(role, []) for role in ROLES})
        self.run.look()
        if self.notes.phase == RESTARTED or (self.notes.phase == SOAKING and self.notes.disruption):
            try:
                reason = _MIGHT_OPEN if self.request.commands else self.restarts.restart_again()
            except RefusedError as refusal:
                reason = refusal.cause
            if not reason:
                return
            fault = f"{fault}; HTCondor was not restarted with its previous settings, because {reason}"
            self._halt(Failure(kind, fault))
        try:
            reconfigure(self.run)
        except RefusedError as refusal:
            self._halt(Failure(kind, f"{fault}; it was not reconfigured, because {refusal.cause}"))

    def fail(self) -> None:
        if self.notes.phase == MAINTAINING:
            self._fail(f"{_INTERRUPTED}. {_NOT_UNDONE}", "site-tasks")
        else:
            self._fail(self.request.reason)

    def give_up(self) -> None:
        self._open(HARDENED)
        self._note(self.notes._replace(gave_up_at=clock.now()))

    def stop(self) -> None:
        self._note(self.notes._replace(stopped_by=self.request.reason))
        if not self.notes.asked:  # Otherwise the site's tasks have changed it, and it has not been verified since.
            self._open(HARDENED if self.notes.phase == CLOSED else self.notes.phase)

    def clear(self) -> None:
        if self.notes.halted is not None or self.notes.phase == MAINTAINING:
            if self.request.tasks_done:
                self._finish_maintenance("restart")
            self._note(self.notes.without_attempt()._replace(halted=None, phase=ENLISTED, maintenance=None))
            self.report.actions.append(Change("clear-halt"))
        if self.notes.stopped_by is not None:
            self._note(self.notes._replace(stopped_by=None))


def take_step(run: RoleRun, request: StepRequest) -> StepAnswer:
    rollout = Rollout(run, request)
    if request.step == "status" or not run.check_mode:
        getattr(rollout, request.step)()
    return rollout.answer
