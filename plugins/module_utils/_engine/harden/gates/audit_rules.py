"""The gate for the audit rules for SIGKILL, which are proven with a real signal."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...base.errors import UnreadableError
from ...model.changes import Change
from ...model.edits import Edit
from ...model.node import SignalAudit
from ...rules import pending
from ...system.auditd import sigkill_rules
from ...system.trial_signals import kill_is_recorded
from ..run import RoleRun
from ..wants import Refusal


def _load_and_prove(run: RoleRun) -> None:
    auditd = run.system.auditd
    auditd.delete_rules()
    auditd.add_rules()
    if not run.system.deadline.call("the audit log", partial(kill_is_recorded, auditd.log_path()), share=0.5):
        raise UnreadableError(f"a trial SIGKILL left no record in {auditd.log_path()}")


def _load(run: RoleRun) -> bool:
    """Says whether the rules work. If they do not, they are deleted again."""
    run.report.unproven = run.check_mode
    try:
        run.act(Change("load-audit-rules"), partial(_load_and_prove, run))
    except UnreadableError as error:
        run.system.auditd.delete_rules()
        remedy = "Look for a 'never' or 'exclude' rule in auditctl -l, and for write_logs in auditd.conf."
        run.refuse(Refusal(f"the rules do not work here: {error}", remedy))
        return False
    return True


def set_audit_rules(run: RoleRun, edits: Sequence[Edit]) -> None:
    try:
        state = run.system.auditd.state()
    except UnreadableError:  # A kernel without auditing has no rules either.
        state = SignalAudit()
    wanted_rules = len(sigkill_rules()) if edits else 0
    if state.loaded_rules != wanted_rules:
        if state.immutable:
            run.report.unproven = bool(edits)
            run.report.pending.append(pending.AUDIT_RULES)
        elif not edits:
            run.act(Change("delete-audit-rules"), run.system.auditd.delete_rules)
        elif not _load(run):
            return
    run.converge(edits)
