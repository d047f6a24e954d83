"""One run of one role on one node."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..deadline import Deadline
from ..edits import Edit
from ..errors import RoostError
from ..ledger import Ledger
from ..observe.condor import Condor
from ..observe.node import Observer
from ..pending import STEPS, Pending
from ..policy import Policy
from ..rules.base import Hit, NotSeenError, Rule, Scene
from ..rules.unaudited import setting_refused, setting_unproven
from ..state import locked
from ..survey import reason_to_skip, survey
from ..text import encode, printable, printable_tree
from .workspace import Change, Plan, Workspace


class Session:
    def __init__(self, role: str, policy: Policy, deadline: Deadline, check_mode: bool) -> None:
        self.role = role
        self.check_mode = check_mode
        self.deadline = deadline
        self.ledger = Ledger.load()
        self.workspace = Workspace(self.ledger, deadline)
        self.changes: list[Change] = []
        self.actions: list[str] = []
        self.findings: list[dict[str, Any]] = []
        self.pending: list[Pending] = []
        self.notes: list[str] = []
        self.rendered: dict[str, str | None] = {}
        self.unproven = False
        self.observer = Observer(deadline, policy)
        self.look()

    def look(self) -> Scene:
        self.deadline.restart()
        self.scene = survey(self.observer, self.observer.everything(), for_audit=False)
        return self.scene

    @property
    def condor(self) -> Condor:
        if self.observer.condor is None:
            raise NotSeenError
        return self.observer.condor

    @property
    def is_busy(self) -> bool:
        """A node whose starters cannot be told counts as busy."""
        ownership = self.scene.ownership
        return bool(ownership.live_starters or ownership.ancestor_of or ownership.unknowns)

    def apply(self, plan: Plan) -> bool:
        if not self.check_mode:
            self.workspace.apply(plan)
        self.changes += plan.changes
        return bool(plan.changes)

    def converge(self, wanted: Sequence[Edit]) -> bool:
        return self.apply(self.workspace.plan(self.role, wanted))

    def run(self, action: str, *argv: str) -> None:
        """Run a command that changes the node."""
        if not self.check_mode:
            self.deadline.restart()
            self.deadline.output(*argv, share=1)
        self.actions.append(action)

    def find(self, rule: Rule, hits: Iterable[Hit]) -> None:
        self.findings += map(rule.finding, hits)

    def refuse(self, reason: str, remedy: str, severity: str | None = None) -> None:
        self.find(setting_refused, [Hit(f"{self.role}: {reason}", self.role, severity=severity, remedy=remedy)])

    def could_not_probe(self, reason: str) -> None:
        self.find(setting_unproven, [Hit(f"{self.role}: could not probe: {reason}", self.role)])

    def result(self) -> dict[str, Any]:
        verbs = {(True, False): "create", (False, True): "remove", (False, False): "edit"}
        edits = [f"{verbs[change.before is None, change.after is None]} {change.path}" for change in self.changes]
        described = {
            "role": self.role,
            "changes": edits + self.actions,
            "predicted": self.check_mode,
            "unproven": self.unproven,
            "pending": max((one.step for one in self.pending), key=STEPS.index, default="nothing"),
            "pending_steps": [one._asdict() for one in self.pending],
            "findings": self.findings,
            "notes": self.notes,
        }
        diff = [self._diff(change) for change in self.changes]
        return {
            **printable_tree(described),
            "changed": bool(edits or self.actions),
            "rendered": self.rendered,
            "diff": diff,
        }

    def _diff(self, change: Change) -> dict[str, str]:
        def shown(text: str | None) -> str:
            if text and "\0" in text:
                return f"binary, {len(encode(text)):,} bytes, sha256 {hashlib.sha256(encode(text)).hexdigest()}\n"
            return "\n".join("\t".join(map(printable, line.split("\t"))) for line in (text or "").split("\n"))

        return {
            "before_header": change.path,
            "after_header": change.path + (" (unproven: check mode runs no probe)" if self.unproven else ""),
            "before": shown(change.before),
            "after": shown(change.after),
        }


def run_role(
    role: str,
    work: Callable[[Session], object],
    policy: Policy,
    timeout: float,
    check_mode: bool,
    *,
    undoes: bool = False,
) -> dict[str, Any]:
    deadline = Deadline(timeout)
    # A first look without the lock, so that a host that is no execute node is never written to.
    session = Session(role, policy, deadline, check_mode)
    reason = reason_to_skip(session.scene)
    if reason and not (undoes and session.ledger != Ledger()):
        session.notes.append(f"skipped: {reason}")
        return {**session.result(), "skip_reason": reason}
    with contextlib.nullcontext() if check_mode else locked("ledger", timeout):
        if session.ledger != Ledger.load():
            session = Session(role, policy, deadline, check_mode)
        try:
            extra = work(session)
        except NotSeenError:
            unknowns = (*session.scene.ownership.unknowns, *session.scene.node.unknowns)
            reasons = "; ".join(f"{part}: {why}" for part, why in unknowns) or reason
            raise RoostError(f"{role} cannot see enough of this node: {reasons}", session.result()) from None
        except RoostError as error:
            raise RoostError(str(error), session.result()) from error
    return {**session.result(), **(printable_tree(extra) if isinstance(extra, dict) else {})}
