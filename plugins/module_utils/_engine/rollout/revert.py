"""Undoes the roles, and reopens what a rollout has closed."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.errors import RoostError
from ..base.text import listed
from ..harden.fulfil import restore_roles
from ..harden.gates import closing
from ..harden.gates.closing import ClosingGate, SiteCommands
from ..harden.run import RoleRun
from ..model.changes import Change
from ..model.edits import AddLine, Edit
from ..model.ledger import RolloutNotes
from ..model.node import Logins


def _unmarked_lines(logins: Logins | None, adopted: Sequence[Edit]) -> list[str]:
    """The first release added its lines to cron.deny and at.deny without a mark."""
    if not adopted or not logins or any(isinstance(edit, AddLine) for edit in adopted):
        return []
    accounts = logins.linger_denied  # Without polkit nothing tells which they were.
    lines = []
    for access in logins.access_files:
        if access.allow is not None:  # The file that denies is then not in force.
            continue
        for name in access.deny or ():
            if name in accounts or not accounts:
                lines.append(f"{name} in /etc/{access.service}.deny")
    return lines


def _forget_rollout(run: RoleRun, commands: SiteCommands | None) -> None:
    gate = ClosingGate(run, commands)
    gate.adopt_files()
    has_file = bool(run.workspace.recorded(closing.ROLE))
    if has_file or run.ledger.rollout.closed_at:
        if commands is None and not has_file:
            run.report.notes.append("a rollout closed this node with the site's command: give revert the same commands")
            return
        gate.open()
        run.report.actions.append(Change("reopen"))
    elif gate.is_left_closed():
        gate.remove_files()
        run.report.actions.append(Change("reopen"))
    kept = RolloutNotes(maintained=run.ledger.rollout.maintained)  # The site's tasks are not undone.
    if run.ledger.rollout != kept:
        run.ledger.rollout = kept
        run.workspace.save()


def revert(run: RoleRun, roles: Sequence[str], commands: SiteCommands | None) -> None:
    adopted = {role: run.adopt_traces(role, not run.options.render_only) for role in roles}
    # Before the rule that names the job accounts is gone.
    unmarked = listed(_unmarked_lines(run.facts.node.logins, adopted.get("job_escapes", ())), 50)
    restore_roles(run, dict.fromkeys(roles, ()))
    if closing.ROLE in roles:
        _forget_rollout(run, commands)
    if run.ledger.hold:
        run.report.notes.append(f"it stays {run.ledger.hold.as_hold().text}. roost.htcondor.open lifts that")
    if unmarked:
        raise RoostError(f"the ledger was lost, and these lines may be ours: {unmarked}. Remove those that are by hand")
