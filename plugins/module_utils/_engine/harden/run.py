"""One run of one role on one node."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from posixpath import basename
from typing import NamedTuple, TypeVar

from ..base.errors import NotSeenError, RefusedError, RoostError
from ..base.text import listed
from ..model.changes import Change
from ..model.condor_files import USUAL_FOLDER
from ..model.edits import Edit, OwnFile
from ..model.ledger import Ledger
from ..model.policy import Policy
from ..model.remedies import Remedy, by_hand
from ..model.results import RoleResult, Step
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.exemptions import check_exemptions
from ..ownership.facts import Facts
from ..rules.base import Hit
from ..rules.pending import Pending
from ..rules.unaudited import action_refused, ledger_lost, setting_refused, setting_unproven
from ..system.clients import System
from ..system.condor import Condor
from .endings import CouldNotProbeError
from .report import RoleReport
from .shared_folder import is_own_folder
from .traces import find_traces, folders_made_for, has_traces
from .wants import Refusal
from .workspace import Workspace

REVERT = "revert"
"""In place of a role. It also works on a host that has stopped being an execute node."""
Answer = TypeVar("Answer")


class RunOptions(NamedTuple):
    check_mode: bool = False
    defer_reload: bool = False
    render_only: bool = False


class RoleRun:
    """What the gates work with. A role never gets it."""

    def __init__(self, role: str, options: RunOptions, observer: Observer, facts: Facts, ledger: Ledger) -> None:
        self.role = role
        self.options = options
        self.check_mode = options.check_mode
        self.observer = observer
        self.system = observer.system
        self.facts = facts
        self.ledger = ledger
        self.workspace = Workspace(self.system, ledger, options.check_mode)
        self.report = RoleReport()

    @classmethod
    def begin(cls, role: str, options: RunOptions, observer: Observer) -> RoleRun:
        ledger = observer.system.ledger_file.load()
        return cls(role, options, observer, _look(observer), ledger)

    def look(self) -> Facts:
        self.facts = _look(self.observer)
        return self.facts

    @property
    def condor(self) -> Condor:
        if self.observer.condor is None:
            raise NotSeenError
        return self.observer.condor

    @property
    def recorded(self) -> list[Edit]:
        return self.workspace.recorded(self.role)

    def installed(self, file_name: str) -> str:
        """One of the role's files as an earlier run has left it. A rendered one is wherever HTCondor finds it."""
        for edit in self.recorded:
            if isinstance(edit, OwnFile) and basename(edit.path) == file_name:
                return edit.content or ""
        config = self.facts.node.config
        if config is None or not self.options.render_only:
            return ""
        return "".join(self.workspace.read(path) or "" for path in config.files if basename(path) == file_name)

    def converge(self, wanted: Sequence[Edit]) -> bool:
        return self.workspace.apply(self.workspace.plan(self.role, wanted))

    def act(self, change: Change, act: Callable[[], object]) -> None:
        if not self.check_mode:
            act()
        self.report.actions.append(change)

    def refuse(self, refusal: Refusal) -> None:
        subject = f"{self.role}:{refusal.about}" if refusal.about else self.role
        remedy = by_hand(refusal.remedy)
        if refusal.accepted_by:
            remedy = Remedy(refusal.remedy, "playbook", ("harden",), {refusal.accepted_by: True})
        hit = Hit(refusal.reason, subject, severity=refusal.severity, remedy=remedy)
        self.report.find_in_role(self.role, setting_refused, hit)

    def leave_pending(self, step: Step, refusal: RefusedError) -> None:
        hit = Hit(refusal.cause, self.role, remedy=by_hand(refusal.remedy))
        self.report.find_in_role(self.role, action_refused, hit)
        self.report.pending.append(Pending(self.role, step, refusal.cause))

    def could_not_probe(self, error: CouldNotProbeError) -> None:
        self.report.find_in_role(self.role, setting_unproven, Hit(f"could not probe: {error}", self.role))

    def _own_config_folders(self) -> list[str]:
        """It can block."""
        config = self.facts.node.config
        folders = config.get("LOCAL_CONFIG_DIR").items if config else [USUAL_FOLDER]
        return [folder for folder in folders if is_own_folder(self.system.files, folder)]

    def adopt_traces(self, role: str, with_settings: bool) -> list[Edit]:
        """Put back on record what bears a role's mark.

        Rendered settings bear the mark too, but are for someone else to put on the node and to take away.
        """
        if self.workspace.recorded(role):
            return []
        files = self.system.files

        def find() -> list[Edit]:
            return find_traces(files, role, self._own_config_folders() if with_settings else [])

        edits = self.system.deadline.call(f"the files of {role}", find)
        if edits:
            self.ledger.edits[role] = edits
            self.ledger.folders = sorted({*self.ledger.folders, *folders_made_for(files, edits)})
            self.workspace.save()
            paths = dict.fromkeys(edit.path for edit in edits)
            self.report.find_in_role(role, ledger_lost, Hit(f"the ledger had no record of {listed(paths)}", role))
        return edits

    def do(self, work: Callable[[RoleRun], Answer]) -> Answer:
        """An error carries what was done before it."""
        try:
            self.adopt_traces(self.role, with_settings=not self.options.render_only)
            return work(self)
        except NotSeenError:
            reasons = "; ".join(f"{part}: {why}" for part, why in self.facts.unknowns) or self.facts.reason_to_skip
            raise RoostError(f"{self.role} cannot see enough of this node: {reasons}", self.result()) from None
        except OSError as error:
            raise RoostError(f"{self.role}: {error.filename}: {error.strerror}", self.result()) from error
        except RoostError as error:
            raise RoostError(str(error), self.result()) from error

    def result(self) -> RoleResult:
        return self.report.result(self.role, self.workspace.changes, self.check_mode)


def _look(observer: Observer) -> Facts:
    observer.system.deadline.restart()
    return survey(observer, observer.everything(), for_audit=False)


def _has_something_to_revert(run: RoleRun) -> bool:
    if run.role != REVERT:
        return False
    return run.ledger != Ledger() or has_traces(run.system.deadline, run.system.files)


def run_role(
    system: System, role: str, policy: Policy, options: RunOptions, work: Callable[[RoleRun], Answer]
) -> tuple[RoleResult, Answer | None]:
    observer = Observer(system, policy, asks_startd=False)
    # A first look without the lock, so that a host that is no execute node is never written to.
    run = RoleRun.begin(role, options, observer)
    reason = run.facts.reason_to_skip
    if reason and not _has_something_to_revert(run):
        return {**run.result(), "notes": [f"skipped: {reason}"], "skip_reason": reason}, None
    check_exemptions(run.facts)
    with contextlib.ExitStack() as stack:
        if not options.check_mode:
            stack.enter_context(system.files.locked("ledger", system.deadline.seconds))
        if run.ledger != system.ledger_file.load():
            run = RoleRun.begin(role, options, observer)
        answer = run.do(work)
    return run.result(), answer


def result_if_idle(run: RoleRun, work: Callable[[RoleRun], object]) -> RoleResult | None:
    """From a run in check mode, the result of a role that has nothing to do. An error is left for the role to tell."""
    run.system.deadline.restart()
    try:
        run.do(work)
    except RoostError:
        return None
    has_work = run.workspace.has_work or run.report.actions or run.report.unproven or run.report.rendered
    if has_work or run.facts.unknowns:
        return None
    return run.result()
