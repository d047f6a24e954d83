"""The steps that one node takes in a rollout. Each is written to the ledger before it is taken."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypedDict

from ..base import names
from ..base.errors import RefusedError, RoostError, UnreadableError
from ..base.names import ROLES
from ..base.text import counted, listed
from ..harden.endings import CouldNotProbeError
from ..harden.fulfil import restore_roles
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.gates.reconfigure import reconfigure
from ..harden.gates.restart import RestartFailedError, RestartGate, obstacle
from ..harden.probe import probe
from ..harden.run import RoleRun
from ..model import condor_files
from ..model.ledger import RolloutNotes
from ..model.results import CRITICAL
from ..observe.startd_steps import pending_for_startd
from ..rules import pending
from ..rules.catalog import RULES
from ..system import clock
from .state import CLOSED, DONE, ENLISTED, HARDENED, HARDENING, RESTARTED, NodeState

STEPS = (
    *("status", "enlist", "harden", "hardened", "close", "restart", "reboot"),
    *("verify", "give_up", "fail", "stop", "clear"),
)
_STARTD_SECONDS = 180
_NO_PROBE, _NO_WRAPPED_PROBE = "no probe", "no probe under the wrapper"
_NO_WRAPPER = {"USER_JOB_WRAPPER": ""}
_MIGHT_OPEN = "the site's closing might not survive it"
_STILL_OPEN = "the site's command calls it closed, but its startd would still take a job"
# A node that had one of the causes was bound to show these as soon as it ran a job.
_CAUSES = {"controller-missing", "delegation-off", "memory-unenforced", "base-cgroup-wrong", "job-hook-unsafe"}
_SYMPTOMS = ["memory-unenforced", "job-outside-cgroup"]


class StepRequest(NamedTuple):
    step: str
    campaign: str = ""
    reason: str = ""
    commands: SiteCommands | None = None


class StepAnswer(TypedDict, total=False):
    state: Mapping[str, object]
    followup: str
    postponed: bool
    stalled: str
    halted: str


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

    def _pending(self) -> list[str]:
        run, ours = self.run, self.run.facts.managed.settings.get(condor_files.SETTINGS_FILE, {})
        steps = (*pending.of_node(run.facts), *pending_for_startd(run.facts, run.condor, run.system.files, ours))
        return sorted({one.step for one in steps} - ({"reload"} if run.options.defer_reload else set()))

    def _life(self) -> str:
        """Changes when HTCondor or the node restarts."""
        facts = self.run.facts
        return f"{facts.node.census.boot_id}:{facts.unit.loaded.get('MainPID')}"

    def _faults(self) -> list[str]:
        facts = self.run.facts
        findings = (finding for rule in RULES for finding in rule.findings(facts))
        rules = {finding["rule"] for finding in findings if finding["severity"] == CRITICAL} - {"rollout-halted"}
        return sorted(rules | {f"unknown {unknown.part}" for unknown in facts.unknowns})

    def _has_restarted(self) -> bool:
        before, now = self.notes.life or "", self._life()
        if self.notes.disruption == "reboot":
            return bool(before.partition(":")[0] != now.partition(":")[0])
        return bool(before != now)

    def state(self) -> NodeState:
        facts, notes = self.run.facts, self.notes
        if facts.ownership.unknowns:
            raise UnreadableError(listed(unknown.reason for unknown in facts.ownership.unknowns))
        phase, closed_at = notes.phase, notes.closed_at
        if phase == RESTARTED and not self._has_restarted():  # The run was killed just before.
            phase = CLOSED
        is_settled = phase != RESTARTED and not notes.halted
        other = self.closing.closed_by_another(closed_at is not None) if is_settled else None
        is_closed = phase == CLOSED and not other and self.closing.is_closed()
        return NodeState(
            campaign=notes.campaign,
            phase=phase,
            pending=tuple(self._pending()) if is_settled else (),
            jobs=len(facts.ownership.live_starters),
            closed_for=closed_at and max(0, clock.now() - closed_at),
            reopened_behind_us=phase == CLOSED and not other and not is_closed,
            closed_by_another=other,
            blocked=obstacle(facts) or (_STILL_OPEN if is_closed and self.closing.startd_disagrees() else None),
            gave_up_since=notes.gave_up_at and clock.now() - notes.gave_up_at,
            halted=notes.halted,
            stopped_by=notes.stopped_by,
        )

    def status(self) -> None:
        self.answer["state"] = self.state()._asdict()

    def enlist(self) -> None:
        self._note(self.notes._replace(campaign=self.request.campaign, phase=ENLISTED))

    def _probe_faults(self) -> list[str]:
        """A site's wrapper can need a real slot. Then the node is verified without it, before and after."""
        faults = []
        for fault, settings in ((_NO_WRAPPED_PROBE, {}), (_NO_PROBE, _NO_WRAPPER)):
            with suppress(CouldNotProbeError):
                if probe(self.run, settings).ran:
                    break
            faults.append(fault)
        return faults

    def harden(self) -> None:
        """The roles run next."""
        if self.notes.checkpoint is None:
            faults = self._faults() + self._probe_faults()
            edits = {role: self.run.workspace.recorded(role) for role in ROLES}
            faults += _SYMPTOMS if _CAUSES.intersection(faults) else []
            self._note(self.notes._replace(checkpoint=edits, baseline=faults))
        self._note(self.notes._replace(campaign=self.request.campaign, phase=HARDENING))
        self.answer["followup"] = "harden"

    def hardened(self) -> None:
        if "reconfig" in self._pending() and reconfigure(self.run):
            self.report.actions.append("reconfigure the startd")
        self._note(self.notes._replace(phase=CLOSED if self.notes.closed_at is not None else HARDENED))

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
        self.report.actions.append("close to new jobs")

    def _open(self, phase: str | None) -> None:
        if self.notes.closed_at is not None:
            self.closing.open()
            self.report.actions.append("reopen")
        self._note(self.notes._replace(phase=phase, closed_at=None))

    def _announce(self, disruption: str) -> None:
        # Orphans that jobs left during the drain are not the rollout's doing.
        baseline = self._baseline + [fault for fault in self._faults() if fault == "orphan-process"]
        self._note(self.notes._replace(phase=RESTARTED, disruption=disruption, life=self._life(), baseline=baseline))

    def _postpone(self, disruption: str, reason: str) -> None:
        self.report.notes.append(f"no {disruption} yet, because {reason}")
        self.answer["postponed"] = True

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
            self.report.actions.append("reboot")

    def _await_startd(self) -> str | None:
        def answers() -> bool:
            facts = self.run.look()
            if facts.unit.loaded.get("ActiveState") == "failed":
                raise RoostError(f"{facts.unit.name} has failed")
            return bool(facts.ownership.running(names.STARTD) and self.closing.slots())

        try:
            return None if clock.wait_for(answers, _STARTD_SECONDS) else "the startd did not come back"
        except RoostError as error:
            return f"the startd did not come back: {error}"

    def _fault(self) -> str | None:
        restarted = self.notes.phase == RESTARTED
        absent = self._await_startd() if restarted else None
        if absent:
            return absent
        if restarted and self.request.commands and not self.closing.is_closed():  # The site's closing did not survive.
            self.closing.close()
        result = probe(self.run, _NO_WRAPPER if _NO_WRAPPED_PROBE in self._baseline else {})
        if not result.ran and _NO_PROBE in self._baseline:
            raise CouldNotProbeError(f"the probe job did not run before the change either: {result.complaint}")
        if not result.ran:
            return f"the probe job did not run: {result.complaint}"
        self.run.look()
        if restarted and self.notes.disruption in self._pending():
            return f"a {self.notes.disruption} is still pending"
        new = [fault for fault in self._faults() if fault not in self._baseline]
        return f"{counted(len(new), 'new fault')}: {listed(new)}" if new else None

    def verify(self) -> None:
        try:
            fault = self._fault()
        except CouldNotProbeError as error:
            self.run.could_not_probe(error)
            self.answer["stalled"] = f"it could not be verified: {error}"
            return
        if fault:
            self._fail(fault)
            return
        self._open(DONE)
        self._note(self.notes.without_attempt()._replace(gave_up_at=None))
        self.report.actions.append("verified")

    def _halt(self, fault: str) -> None:
        self._note(self.notes._replace(halted=fault))
        self.answer["halted"] = fault

    def _fail(self, fault: str) -> None:
        """A closed node stays closed: it has not been verified."""
        self._halt(fault)
        self.run.look()
        earlier = self.notes.checkpoint or {}
        restore_roles(self.run, {role: earlier.get(role, []) for role in ROLES})
        self.run.look()
        if self.notes.phase == RESTARTED:
            try:
                reason = _MIGHT_OPEN if self.request.commands else self.restarts.restart_again()
            except RefusedError as refusal:
                reason = refusal.cause
            if not reason:
                return
            fault = f"{fault}; HTCondor was not restarted with its previous settings, because {reason}"
            self._halt(fault)
        try:
            reconfigure(self.run)
        except RefusedError as refusal:
            self._halt(f"{fault}; it was not reconfigured, because {refusal.cause}")

    def fail(self) -> None:
        self._fail(self.request.reason)

    def give_up(self) -> None:
        self._open(HARDENED)
        self._note(self.notes._replace(gave_up_at=clock.now()))

    def stop(self) -> None:
        self._note(self.notes._replace(stopped_by=self.request.reason))
        self._open(HARDENED if self.notes.phase == CLOSED else self.notes.phase)

    def clear(self) -> None:
        if self.notes.halted is not None:
            self._note(self.notes.without_attempt()._replace(halted=None, phase=ENLISTED))
            self.report.actions.append("clear the halt")
        if self.notes.stopped_by is not None:
            self._note(self.notes._replace(stopped_by=None))


def take_step(run: RoleRun, request: StepRequest) -> StepAnswer:
    rollout = Rollout(run, request)
    if request.step == "status" or not run.check_mode:
        getattr(rollout, request.step)()
    return rollout.answer
