"""One step on one node, while it is being taken."""

from __future__ import annotations

from ..base.errors import RoostError
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.gates.restart import RestartGate
from ..harden.run import RoleRun
from ..model.changes import Change
from ..model.holds import Hold
from ..model.ledger import RolloutNotes
from ..system import clock
from . import machine
from .machine import Phase
from .orders import Answer, Order


class Attempt:
    """Each act is written to the ledger before it is done, so the next run can finish what a killed one began."""

    def __init__(self, run: RoleRun, order: Order, commands: SiteCommands | None) -> None:
        self.run = run
        self.order = order
        self.commands = commands
        self.closing = ClosingGate(run, commands)
        self.restarts = RestartGate(run, self.closing)
        self.answer: Answer = {}

    @property
    def notes(self) -> RolloutNotes:
        return self.run.ledger.rollout

    @property
    def holds_closed(self) -> bool:
        return self.notes.closed_at is not None

    @property
    def must_verify(self) -> bool:
        """Earlier releases noted only what the site's tasks had asked for."""
        return bool(self.notes.must_verify or self.notes.asked)

    def note(self, notes: RolloutNotes) -> None:
        self.run.ledger.rollout = notes
        self.run.workspace.save()

    def move(self, phase: Phase, notes: RolloutNotes) -> None:
        """The only way into another phase."""
        order = self.order
        if not machine.may_follow(order.phase, order.step, phase):
            raise RoostError(f"the step {order.step.value} cannot lead from {order.phase.value} to {phase.value}")
        self.note(notes._replace(phase=phase.value))

    def tell(self, change: Change) -> None:
        self.run.report.actions.append(change)

    def postpone(self, what: str, reason: str) -> None:
        self.answer["postponed"] = True
        self.answer["reason"] = f"no {what} yet, because {reason}"

    @property
    def hold(self) -> Hold:
        return self.notes.as_hold(self.notes.closed_at or clock.now())

    def open(self) -> None:
        """The caller notes that, along with the next phase."""
        if self.holds_closed:
            self.closing.open()
            self.tell(Change("reopen"))
