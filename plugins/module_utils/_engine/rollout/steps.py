"""The steps that one node takes in a rollout. Each is written to the ledger before it is taken."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from .. import condor_files, names, pending
from ..audit import unknowns_of
from ..deadline import wait_for
from ..errors import RefusedError, RoostError, UnreadableError
from ..harden import condor_settings
from ..harden.gates import closing
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.gates.reconfigure import reconfigure
from ..harden.gates.restart import RestartFailedError, RestartGate, obstacle
from ..harden.probe import CouldNotProbeError, probe
from ..harden.restore import ROLES, restore_roles
from ..harden.session import Session
from ..ledger import edits_from_data, edits_to_data
from ..rules.base import CRITICAL
from ..rules.catalog import RULES
from ..text import counted, listed
from .state import CLOSED, DONE, ENLISTED, HARDENED, HARDENING, RESTARTED, NodeState

STEPS = (
    "status",
    "enlist",
    "harden",
    "hardened",
    "close",
    "restart",
    "reboot",
    "verify",
    "give_up",
    "fail",
    "stop",
    "clear",
)
_STARTD_SECONDS = 180
_NO_PROBE, _NO_WRAPPED_PROBE = "no probe", "no probe under the wrapper"
_NO_WRAPPER = {"USER_JOB_WRAPPER": ""}
_STILL_OPEN = "the site's command calls it closed, but its startd would still take a job"
# A node that had one of the causes was bound to show these as soon as it ran a job.
_CAUSES = {"controller-missing", "delegation-off", "memory-unenforced", "base-cgroup-wrong", "job-hook-unsafe"}
_SYMPTOMS = ["memory-unenforced", "job-outside-cgroup"]


@dataclass(frozen=True)
class Order:
    step: str
    campaign: str = ""
    reason: str = ""
    defer_reload: bool = False
    commands: SiteCommands | None = None


class Rollout:
    def __init__(self, session: Session, order: Order) -> None:
        self.session = session
        self.order = order
        self.closing = ClosingGate(session, order.commands)
        self.restarts = RestartGate(session, self.closing, order.defer_reload)
        self.notes: dict[str, Any] = session.ledger.rollout
        self.answer: dict[str, Any] = {}

    def _note(self, **values: Any) -> None:
        self.notes.update(values)
        for name in [name for name, value in self.notes.items() if value is None]:
            del self.notes[name]
        self.session.ledger.save()

    def _pending(self) -> list[str]:
        scene = self.session.scene
        names_set = list(scene.managed.settings.get(condor_files.SETTINGS_FILE, {}))
        steps = {one.step for one in (*pending.of_node(scene), *condor_settings.daemon_steps(self.session, names_set))}
        return sorted(steps - ({"reload"} if self.order.defer_reload else set()))

    def _life(self) -> str:
        """Changes when HTCondor or the node restarts."""
        scene = self.session.scene
        return f"{scene.node.census.boot_id}:{scene.unit.loaded.get('MainPID')}"

    def _faults(self) -> list[str]:
        scene = self.session.scene
        findings = (finding for rule in RULES for finding in rule.findings(scene))
        rules = {finding["rule"] for finding in findings if finding["severity"] == CRITICAL} - {"rollout-halted"}
        return sorted(rules | {f"unknown {unknown.part}" for unknown in unknowns_of(scene)})

    def _has_restarted(self) -> bool:
        before, now = self.notes.get("life", ""), self._life()
        if self.notes.get("disruption") == "reboot":
            return bool(before.partition(":")[0] != now.partition(":")[0])
        return bool(before != now)

    def state(self) -> NodeState:
        scene, notes = self.session.scene, self.notes
        if scene.ownership.unknowns:
            raise UnreadableError(listed(unknown.reason for unknown in scene.ownership.unknowns))
        phase, closed_at = notes.get("phase"), notes.get("closed_at")
        if phase == RESTARTED and not self._has_restarted():  # The run was killed just before.
            phase = CLOSED
        is_settled = phase != RESTARTED and not notes.get("halted")
        other = self.closing.closed_by_another(closed_at is not None) if is_settled else None
        is_closed = phase == CLOSED and not other and self.closing.is_closed()
        return NodeState(
            campaign=notes.get("campaign"),
            phase=phase,
            pending=tuple(self._pending()) if is_settled else (),
            jobs=len(scene.ownership.live_starters),
            closed_for=closed_at and max(0, time.time() - closed_at),
            reopened_behind_us=phase == CLOSED and not other and not is_closed,
            closed_by_another=other,
            blocked=obstacle(scene) or (_STILL_OPEN if is_closed and self.closing.startd_disagrees() else None),
            gave_up_since=notes.get("gave_up_at") and time.time() - notes["gave_up_at"],
            halted=notes.get("halted"),
            stopped_by=notes.get("stopped_by"),
        )

    def status(self) -> None:
        self.answer["state"] = asdict(self.state())

    def enlist(self) -> None:
        self._note(campaign=self.order.campaign, phase=ENLISTED)

    def _probe_faults(self) -> list[str]:
        """A site's wrapper can need a real slot. Then the node is verified without it, before and after."""
        faults = []
        for fault, settings in ((_NO_WRAPPED_PROBE, {}), (_NO_PROBE, _NO_WRAPPER)):
            with suppress(CouldNotProbeError):
                if probe(self.session, settings).ran:
                    break
            faults.append(fault)
        return faults

    def harden(self) -> None:
        """The roles run next."""
        if "checkpoint" not in self.notes:
            faults = self._faults() + self._probe_faults()
            edits = {role: self.session.workspace.recorded(role) for role in ROLES}
            self._note(
                checkpoint=edits_to_data(edits), baseline=faults + (_SYMPTOMS if _CAUSES.intersection(faults) else [])
            )
        self._note(campaign=self.order.campaign, phase=HARDENING)
        self.answer["followup"] = "harden"

    def hardened(self) -> None:
        if "reconfig" in self._pending() and reconfigure(self.session):
            self.session.actions.append("reconfigure the startd")
        self._note(phase=CLOSED if "closed_at" in self.notes else HARDENED)

    def close(self) -> None:
        other = self.closing.closed_by_another("closed_at" in self.notes)
        if other:
            self.session.notes.append(f"not closed, because {other}")
            return
        self.closing.plan_closing()
        self._note(phase=CLOSED, closed_at=self.notes.get("closed_at") or time.time(), gave_up_at=None)
        try:
            self.closing.close()
        except RoostError:
            with suppress(RefusedError):
                self._open(HARDENED)
            raise
        self.session.actions.append("close to new jobs")

    def _open(self, phase: str | None) -> None:
        if "closed_at" in self.notes:
            self.closing.open()
            self.session.actions.append("reopen")
        self._note(phase=phase, closed_at=None)

    def _announce(self, disruption: str) -> None:
        # Orphans that jobs left during the drain are not the rollout's doing.
        baseline = self.notes.get("baseline", []) + [fault for fault in self._faults() if fault == "orphan-process"]
        self._note(phase=RESTARTED, disruption=disruption, life=self._life(), baseline=baseline)

    def _postpone(self, disruption: str, reason: str) -> None:
        self.session.notes.append(f"no {disruption} yet, because {reason}")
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
            self.session.actions.append("reboot")

    def _await_startd(self) -> str | None:
        def answers() -> bool:
            scene = self.session.look()
            if scene.unit.loaded.get("ActiveState") == "failed":
                raise RoostError(f"{scene.unit.name} has failed")
            return bool(scene.ownership.running(names.STARTD) and self.closing.slots())

        try:
            return None if wait_for(answers, _STARTD_SECONDS) else "the startd did not come back"
        except RoostError as error:
            return f"the startd did not come back: {error}"

    def _fault(self) -> str | None:
        restarted = self.notes.get("phase") == RESTARTED
        absent = self._await_startd() if restarted else None
        if absent:
            return absent
        if restarted and self.order.commands and not self.closing.is_closed():  # The site's closing did not survive.
            self.closing.close()
        result = probe(self.session, _NO_WRAPPER if _NO_WRAPPED_PROBE in self.notes.get("baseline", []) else {})
        if not result.ran and _NO_PROBE in self.notes.get("baseline", []):
            raise CouldNotProbeError(f"the probe job did not run before the change either: {result.complaint}")
        if not result.ran:
            return f"the probe job did not run: {result.complaint}"
        self.session.look()
        if restarted and self.notes["disruption"] in self._pending():
            return f"a {self.notes['disruption']} is still pending"
        new = [fault for fault in self._faults() if fault not in self.notes.get("baseline", [])]
        return f"{counted(len(new), 'new fault')}: {listed(new)}" if new else None

    def verify(self) -> None:
        try:
            fault = self._fault()
        except CouldNotProbeError as error:
            self.session.could_not_probe(str(error))
            self.answer["stalled"] = f"it could not be verified: {error}"
            return
        if fault:
            self._fail(fault)
            return
        self._open(DONE)
        self._note(checkpoint=None, baseline=None, life=None, disruption=None, gave_up_at=None)
        self.session.actions.append("verified")

    def _halt(self, fault: str) -> None:
        self._note(halted=fault)
        self.answer["halted"] = fault

    def _fail(self, fault: str) -> None:
        """A closed node stays closed: it has not been verified."""
        self._halt(fault)
        self.session.look()
        earlier = edits_from_data(self.notes.get("checkpoint", {}))
        restore_roles(self.session, {role: earlier.get(role, []) for role in ROLES}, self.order.defer_reload)
        self.session.look()
        if self.notes.get("phase") == RESTARTED:
            try:
                reason = (
                    "the site's closing might not survive it" if self.order.commands else self.restarts.restart_again()
                )
            except RefusedError as refusal:
                reason = refusal.cause
            if not reason:
                return
            fault = f"{fault}; HTCondor was not restarted with its previous settings, because {reason}"
            self._halt(fault)
        try:
            reconfigure(self.session)
        except RefusedError as refusal:
            self._halt(f"{fault}; it was not reconfigured, because {refusal.cause}")

    def fail(self) -> None:
        self._fail(self.order.reason)

    def give_up(self) -> None:
        self._open(HARDENED)
        self._note(gave_up_at=time.time())

    def stop(self) -> None:
        self._note(stopped_by=self.order.reason)
        self._open(HARDENED if self.notes.get("phase") == CLOSED else self.notes.get("phase"))

    def clear(self) -> None:
        if "halted" in self.notes:
            self._note(halted=None, phase=ENLISTED, checkpoint=None, baseline=None, life=None, disruption=None)
            self.session.actions.append("clear the halt")
        if "stopped_by" in self.notes:
            self._note(stopped_by=None)


def take_step(session: Session, order: Order) -> dict[str, Any]:
    rollout = Rollout(session, order)
    if order.step == "status" or not session.check_mode:
        getattr(rollout, order.step)()
    return rollout.answer


def forget(session: Session, commands: SiteCommands | None) -> None:
    """The revert of a rollout: reopen what it closed, and drop its notes."""
    has_file = bool(session.workspace.recorded(closing.ROLE))
    if has_file or "closed_at" in session.ledger.rollout:
        if commands is None and not has_file:
            session.notes.append("a rollout closed this node with the site's command: give revert the same commands")
            return
        ClosingGate(session, commands).open()
        session.actions.append("reopen")
    if session.ledger.rollout and not session.check_mode:
        session.ledger.rollout.clear()
        session.ledger.save()


def revert(
    session: Session, roles: Sequence[str], commands: SiteCommands | None, defer_reload: bool, render_only: bool
) -> None:
    unmarked = [line for role in roles for line in session.adopt_traces(role, role == closing.ROLE or not render_only)]
    restore_roles(session, dict.fromkeys(roles, ()), defer_reload)
    if closing.ROLE in roles:
        forget(session, commands)
    if unmarked:
        raise RoostError(
            f"the ledger was lost, and these lines may be ours: {listed(unmarked, 50)}. Remove those that are by hand"
        )
