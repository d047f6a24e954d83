"""One run of one role on one node."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..condor_files import USUAL_FOLDER
from ..deadline import Deadline
from ..edits import AddLine, Edit
from ..errors import RefusedError, RoostError
from ..ledger import Ledger
from ..observe.condor import Condor
from ..observe.node import Observer
from ..pending import STEPS, Pending
from ..policy import CHECK_ON_ONE_NODE, Policy, mistyped_exemptions
from ..rules.base import Hit, NotSeenError, Rule, Scene
from ..rules.unaudited import action_refused, ledger_lost, setting_refused, setting_unproven
from ..state import locked
from ..survey import reason_to_skip, survey
from ..text import encode, listed, printable, printable_tree
from .traces import OWN_FILES, find_traces, folders_made_for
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
        self.warnings: list[str] = []
        self.rendered: dict[str, str | None] = {}
        self.unproven = False
        self.observer = Observer(deadline, policy, asks_startd=False)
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
        self.findings += [one for one in map(rule.finding, hits) if one not in self.findings]

    def refuse(self, reason: str, remedy: str, severity: str | None = None, about: str = "") -> None:
        subject = f"{self.role}:{about}" if about else self.role
        self.find(setting_refused, [Hit(f"{self.role}: {reason}", subject, severity=severity, remedy=remedy)])

    def report(self, refusal: RefusedError) -> None:
        self.find(action_refused, [Hit(f"{self.role}: {refusal.cause}", self.role, remedy=refusal.remedy)])

    def has_traces(self) -> bool:
        return self.deadline.call("our files", lambda: any(find_traces(role, ()) for role in OWN_FILES))

    def adopt_traces(self, role: str, with_settings: bool) -> list[str]:
        """Put back on record what bears a role's mark. Returns the lines that may be ours, and bear none.

        Rendered settings bear the mark too, but are for someone else to put on the node and to take away.
        """
        if self.workspace.recorded(role):
            return []
        config, logins = self.scene.node.config, self.scene.node.logins
        folders = config.get("LOCAL_CONFIG_DIR").items if config else [USUAL_FOLDER]
        edits = self.deadline.call(f"the files of {role}", lambda: find_traces(role, folders if with_settings else ()))
        if not edits:
            return []
        self.ledger.edits[role] = edits
        self.ledger.folders = sorted({*self.ledger.folders, *folders_made_for(edits)})
        if not self.check_mode:
            self.ledger.save()
        summary = f"{role}: the ledger had no record of {listed(dict.fromkeys(edit.path for edit in edits))}"
        self.find(ledger_lost, [Hit(summary, role)])
        if role != "job_escapes" or logins is None or any(isinstance(edit, AddLine) for edit in edits):
            return []
        # The first release added its lines without a mark.
        denied = ((gate.service, name) for gate in logins.gates for name in gate.deny or ())
        return [f"{name} in /etc/{service}.deny" for service, name in denied if name in logins.linger_denied]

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
            "warnings": self.warnings,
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
    render_only: bool = False,
    exemptions_checked: bool = False,
) -> dict[str, Any]:
    deadline = Deadline(timeout)
    # A first look without the lock, so that a host that is no execute node is never written to.
    session = Session(role, policy, deadline, check_mode)
    reason = reason_to_skip(session.scene)
    if reason and not (undoes and (session.ledger != Ledger() or session.has_traces())):
        session.notes.append(f"skipped: {reason}")
        return {**session.result(), "skip_reason": reason}
    if session.scene.node.absent_exemptions and not exemptions_checked:
        raise RoostError(
            f"{mistyped_exemptions(session.scene.node.absent_exemptions, 'this node')} {CHECK_ON_ONE_NODE}"
        )
    with contextlib.nullcontext() if check_mode else locked("ledger", timeout):
        if session.ledger != Ledger.load():
            session = Session(role, policy, deadline, check_mode)
        try:
            session.adopt_traces(role, with_settings=not render_only)
            extra = work(session)
        except NotSeenError:
            unknowns = (*session.scene.ownership.unknowns, *session.scene.node.unknowns)
            reasons = "; ".join(f"{part}: {why}" for part, why in unknowns) or reason
            raise RoostError(f"{role} cannot see enough of this node: {reasons}", session.result()) from None
        except OSError as error:
            raise RoostError(f"{role}: {error.filename}: {error.strerror}", session.result()) from error
        except RoostError as error:
            raise RoostError(str(error), session.result()) from error
    return {**session.result(), **(printable_tree(extra) if isinstance(extra, dict) else {})}
