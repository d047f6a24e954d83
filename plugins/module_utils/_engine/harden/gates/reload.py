"""The gate for making systemd and logind read their files again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from ...base import names
from ...model import unit_settings
from ...model.edits import Edit, OwnFile
from ...model.node import Census
from ...model.results import source_evidence
from ...observe import unitfiles
from ...rules import pending
from ...rules.base import Hit
from ...rules.managed import setting_overridden
from ..run import RoleRun


def _runs_containers(census: Census) -> bool:
    return census.layout is None or any(
        cgroup.pids and any(map(names.is_container, cgroup.path.split("/"))) for cgroup in census.cgroups
    )


def reload_systemd(run: RoleRun) -> bool:
    """Reload if that is safe and wanted, and say whether it was."""
    if run.options.defer_reload:
        run.report.notes.append("the daemon-reload was deferred, as requested")
        return False
    if run.facts.node.has_gpus and _runs_containers(run.facts.node.census):
        run.report.notes.append("the daemon-reload was deferred: it could take the GPUs from running containers")
        return False
    run.act("systemctl daemon-reload", run.system.systemd.daemon_reload)
    return True


def reload_logind(run: RoleRun) -> None:
    """logind skips a line that it does not understand, and owns no job."""
    run.act("reload systemd-logind", partial(run.system.systemd.hang_up, "systemd-logind.service"))


def edit_service(run: RoleRun, edits: Sequence[Edit]) -> None:
    """Write the drop-in, reload, and read back what the service has."""
    unit, content = run.facts.unit, "".join(edit.content or "" for edit in edits if isinstance(edit, OwnFile))
    ours = unitfiles.parse(content, unit_settings.drop_in_path(unit), "Service", unit_settings.NEEDED)
    directives = unit_settings.with_drop_in(unit, ours)
    properties: Mapping[str, str] = unit_settings.properties_from(unit, directives)
    needs_reload = run.converge(edits) or pending.unit_differs(run.facts)
    if needs_reload and reload_systemd(run):
        needs_reload, properties = False, properties if run.check_mode else run.look().unit.loaded
    for name, value, _ in (one for one in ours if not unit_settings.is_sound(one.name, properties)):
        winner = [one for one in directives if one.name == name][-1]
        summary = f"{name}={value} is overridden by {name}={winner.value} ({winner.source})"
        run.report.find(setting_overridden, Hit(summary, name, evidence=source_evidence(winner)))
    run.report.pending += pending.for_unit(run.facts, properties, needs_reload)
