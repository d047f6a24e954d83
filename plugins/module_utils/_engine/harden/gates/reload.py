"""The gate for making systemd and logind read their files again, with all that anyone has changed in them.

So it goes ahead only for our own changes, unless the node is closed and empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from posixpath import dirname

from ...base import names
from ...base.errors import RefusedError
from ...base.text import listed
from ...model import unit_settings
from ...model.changes import Change
from ...model.edits import Edit, OwnFile
from ...model.node import Census, Directive
from ...model.results import source_evidence
from ...observe import unitfiles
from ...observe.unread_units import LOGIND, unread_by_logind, unread_by_systemd
from ...rules import pending
from ...rules.base import Hit
from ...rules.managed import setting_overridden
from ...rules.pending import Pending
from ..run import RoleRun
from .reconfigure import MOST_NAMED, is_closed_and_empty


def _runs_containers(census: Census) -> bool:
    """Also true if the cgroups cannot be seen."""
    if census.layout is None:
        return True
    for cgroup in census.cgroups:
        if cgroup.pids and any(names.is_container(level) for level in cgroup.path.split("/")):
            return True
    return False


def _refuse_edits_of_others(run: RoleRun, unread: Iterable[str], step: str, by_hand: str) -> None:
    # A folder counts as changed when a file has gone from it.
    emptied_by_us = {dirname(change.path) for change in run.workspace.changes if change.after is None}
    waiting = [path for path in unread if path not in emptied_by_us and not run.workspace.holds_only_ours(path)]
    if waiting and not is_closed_and_empty(run):
        cause = f"{step} would also activate changes that are not ours, in {listed(waiting, MOST_NAMED)}"
        raise RefusedError(cause, f"Take them back or, if you want them now, run {by_hand}. Then run again.")


def reload_systemd(run: RoleRun, is_proven_empty: bool = False) -> bool:
    """Reload if that is safe and wanted, and say whether it was. Raises RefusedError where others' edits wait."""
    if run.options.defer_reload:
        run.report.notes.append("the daemon-reload was deferred, as requested")
        return False
    if run.facts.node.has_gpus and _runs_containers(run.facts.node.census):
        run.report.notes.append("the daemon-reload was deferred: it could take the GPUs from running containers")
        return False
    if not is_proven_empty:
        _refuse_edits_of_others(run, unread_by_systemd(run.system), "a daemon-reload", "systemctl daemon-reload")
    run.act(Change("reload-systemd"), run.system.systemd.daemon_reload)
    return True


def reload_or_report(run: RoleRun, otherwise: str) -> bool:
    try:
        if reload_systemd(run):
            return True
        run.report.pending.append(Pending(run.role, "reload", otherwise))
    except RefusedError as refusal:
        run.leave_pending("reload", refusal)
    return False


def reload_logind(run: RoleRun) -> None:
    by_hand = f"systemctl kill --kill-who=main --signal=HUP {LOGIND}"
    try:
        _refuse_edits_of_others(run, unread_by_logind(run.system), "a reload of logind", by_hand)
        run.act(Change("reload-logind"), partial(run.system.systemd.hang_up, LOGIND))
    except RefusedError as refusal:
        run.leave_pending("reload", refusal)


def _report_overridden(run: RoleRun, ours: Directive, directives: Sequence[Directive]) -> None:
    of_that_name = [directive for directive in directives if directive.name == ours.name]
    winner = of_that_name[-1]
    summary = f"{ours.name}={ours.value} is overridden by {winner.name}={winner.value} ({winner.source})"
    run.report.find(setting_overridden, Hit(summary, ours.name, evidence=source_evidence(winner)))


def edit_service(run: RoleRun, edits: Sequence[Edit]) -> None:
    """Write the drop-in, reload, and read back what the service has."""
    unit = run.facts.unit
    content = "".join(edit.content or "" for edit in edits if isinstance(edit, OwnFile))
    ours = unitfiles.parse(content, unit_settings.drop_in_path(unit), "Service", unit_settings.NEEDED)
    directives = unit_settings.with_drop_in(unit, ours)
    properties: Mapping[str, str] = unit_settings.properties_from(unit, directives)
    changes_file = run.converge(edits)
    if changes_file or pending.unit_differs(run.facts):
        was_reloaded = reload_or_report(run, pending.not_loaded(unit.name))
        if was_reloaded and not run.check_mode:
            properties = run.look().unit.loaded
    for directive in ours:
        if not unit_settings.is_sound(directive.name, properties):
            _report_overridden(run, directive, directives)
    run.report.pending += pending.for_unit(run.facts, properties, needs_reload=False)
