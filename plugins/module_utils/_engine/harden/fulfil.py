"""Hands what a role wants to the gates, in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..base.errors import UnreadableError
from ..model.edits import Edit
from ..observe.startd_steps import pending_for_startd
from ..rules.base import Hit
from ..rules.managed import setting_overridden
from ..rules.pending import Pending
from . import wants
from .gates.audit_rules import set_audit_rules
from .gates.boot import edit_boot_entry, restore_boot_entry
from .gates.fence import set_fence
from .gates.install import install
from .gates.new_limits import decline_limits, note_stricter_policy
from .gates.reload import edit_service, reload_logind
from .gates.timer import set_cron_job, set_timer
from .roles.catalog import BY_NAME
from .roles.role import Decide, Inputs
from .run import RoleRun


def _note_startd_steps(run: RoleRun, want: wants.PendingForStartd) -> None:
    try:
        run.report.pending += pending_for_startd(run.facts, run.condor, run.system.files, want.names)
    except UnreadableError as error:
        reason = f"the startd could not be asked what it has read: {error}"
        run.report.pending.append(Pending(run.role, "reconfig", reason))


_GATES: dict[type, Callable[[RoleRun, Any], object]] = {
    wants.Note: lambda run, want: run.report.notes.append(want.text),
    wants.Kept: lambda run, want: run.report.kept.append(f"{want.name} = {want.value}"),
    wants.Loss: lambda run, want: run.report.losses.append(want.what),
    wants.UnacceptedLimits: decline_limits,
    wants.StricterMemoryPolicy: lambda run, _: note_stricter_policy(run),
    wants.Refusal: RoleRun.refuse,
    Pending: lambda run, want: run.report.pending.append(want),
    Hit: lambda run, want: run.report.find(setting_overridden, want),
    wants.Rendered: lambda run, want: run.report.rendered.update({want.file_name: want.content}),
    wants.Edits: lambda run, want: run.converge(want.edits),
    wants.ServiceEdits: lambda run, want: edit_service(run, want.edits),
    wants.BootEdits: lambda run, want: edit_boot_entry(run, want.edits),
    wants.EarlierBootEdits: lambda run, want: restore_boot_entry(run, want.edits),
    wants.TimerEdits: lambda run, want: set_timer(run, want.edits),
    wants.AuditEdits: lambda run, want: set_audit_rules(run, want.edits),
    wants.FenceEdits: set_fence,
    wants.Settings: install,
    wants.PendingForStartd: _note_startd_steps,
    wants.CronJob: lambda run, want: set_cron_job(run, want.wanted),
    wants.LogindReload: lambda run, _: reload_logind(run),
}


def fulfil(run: RoleRun, wanted: Iterable[wants.Want]) -> None:
    for want in wanted:
        _GATES[type(want)](run, want)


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
