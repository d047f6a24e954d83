"""Hands what a role wants to the gates, in order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..base.errors import UnreadableError
from ..model.edits import Edit
from ..observe.startd_steps import pending_for_startd
from ..rules.managed import setting_overridden
from ..rules.pending import Pending
from . import wants
from .gates.audit_rules import set_audit_rules
from .gates.boot import edit_boot_entry, restore_boot_entry
from .gates.cron_jobs import set_cron_job
from .gates.fence import set_fence
from .gates.install import install
from .gates.new_limits import decline_limits, note_stricter_policy
from .gates.recorder import set_recorder
from .gates.reload import edit_service, reload_logind
from .gates.timer import set_timer
from .roles.catalog import BY_NAME
from .roles.role import Decide, Inputs
from .run import RoleRun


def _note_startd_steps(run: RoleRun, want: wants.PendingForStartd) -> None:
    try:
        run.report.pending += pending_for_startd(run.facts, run.condor, run.system.files, want.names)
    except UnreadableError as error:
        reason = f"the startd could not be asked what it has read: {error}"
        run.report.pending.append(Pending(run.role, "reconfig", reason))


def _edit(run: RoleRun, want: wants.Edits) -> None:
    if isinstance(want, wants.ServiceEdits):
        edit_service(run, want.edits)
    elif isinstance(want, wants.BootEdits):
        edit_boot_entry(run, want.edits)
    elif isinstance(want, wants.EarlierBootEdits):
        restore_boot_entry(run, want.edits)
    elif isinstance(want, wants.TimerEdits):
        set_timer(run, want.edits)
    elif isinstance(want, wants.RecorderEdits):
        set_recorder(run, want.edits)
    elif isinstance(want, wants.AuditEdits):
        set_audit_rules(run, want.edits)
    elif isinstance(want, wants.FenceEdits):
        set_fence(run, want)
    else:
        run.converge(want.edits)


def _tell(run: RoleRun, want: wants.Statement) -> None:
    if isinstance(want, wants.Note):
        run.report.notes.append(want.text)
    elif isinstance(want, wants.Kept):
        run.report.kept.append(f"{want.name} = {want.value}")
    elif isinstance(want, wants.Loss):
        run.report.losses.append(want.what)
    elif isinstance(want, wants.Refusal):
        run.refuse(want)
    elif isinstance(want, wants.UnacceptedLimits):
        decline_limits(run, want)
    elif isinstance(want, wants.StricterMemoryPolicy):
        note_stricter_policy(run)
    elif isinstance(want, wants.Rendered):
        run.report.rendered[want.file_name] = want.content
    elif isinstance(want, wants.PendingForStartd):
        _note_startd_steps(run, want)
    elif isinstance(want, Pending):
        run.report.pending.append(want)
    else:
        run.report.find(setting_overridden, want)


def fulfil(run: RoleRun, wanted: Iterable[wants.Want]) -> None:
    for want in wanted:
        if isinstance(want, wants.Edits):
            _edit(run, want)
        elif isinstance(want, wants.Settings):
            install(run, want)
        elif isinstance(want, wants.CronJob):
            set_cron_job(run, want)
        elif isinstance(want, wants.LogindReload):
            reload_logind(run)
        else:
            _tell(run, want)


def apply_decision(run: RoleRun, decide: Decide) -> None:
    system = run.system
    inputs = Inputs(run.facts, run.recorded, run.installed, system.files, system.users, system.auditd, system.bpftool)
    fulfil(run, decide(inputs))


def restore_roles(run: RoleRun, by_role: Mapping[str, Sequence[Edit]]) -> None:
    """Take roles back to earlier edits. With none, that is their revert."""
    own_role = run.role
    try:
        for role in reversed(BY_NAME):
            if role not in by_role:
                continue
            run.role = role
            fulfil(run, BY_NAME[role].undo(run.facts, run.recorded, list(by_role[role])))
            for judgements in (run.ledger.refusals, run.ledger.proofs):
                if judgements.pop(role, None):
                    run.workspace.save()
    finally:
        run.role = own_role
