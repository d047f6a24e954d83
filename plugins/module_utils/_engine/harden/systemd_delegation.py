"""The role systemd_delegation: one drop-in, with only what the service lacks."""

from __future__ import annotations

from collections.abc import Sequence

from .. import pending, unit_settings, versions
from ..condor_files import HEADER
from ..edits import Edit, OwnFile
from ..model import Directive
from ..observe import unitfiles
from ..rules.base import Hit, Scene
from ..rules.managed import setting_overridden
from .gates.reload import reload_systemd
from .session import Session

ROLE = "systemd_delegation"
DROP_IN = "zz-roost.conf"  # After the override.conf of systemctl edit.


def _path(scene: Scene) -> str:
    return f"/etc/systemd/system/{scene.unit.name}.d/{DROP_IN}"


def _file_of(directive: Directive) -> str:
    return directive.source.rpartition(", line ")[0]


def _sites(scene: Scene) -> list[Directive]:
    return [directive for directive in scene.unit.stored if _file_of(directive) != _path(scene)]


def _with_ours(scene: Scene, content: str) -> list[Directive]:
    ours = unitfiles.parse(content, _path(scene), "Service", unit_settings.NEEDED)
    later = [one for one in _sites(scene) if ".d/" in _file_of(one) and _file_of(one).rpartition("/")[2] > DROP_IN]
    return [one for one in _sites(scene) if one not in later] + ours + later


def lacking(scene: Scene) -> dict[str, str]:
    """Delegation comes first, since it changes the default of OOMPolicy."""
    config = scene.node.config
    uses_subgroup = config is not None and config.version in versions.CGROUP_BESIDE_STARTER
    lacks: dict[str, str] = {}
    for name, value in unit_settings.NEEDED.items():
        so_far = _sites(scene) + [Directive(*item, "") for item in lacks.items()]
        is_of_use = name != "DelegateSubgroup" or uses_subgroup
        if is_of_use and not unit_settings.is_sound(name, unit_settings.properties_from(scene.unit, so_far)):
            lacks[name] = value
    return lacks


def _settle(session: Session, wanted: Sequence[OwnFile], defer_reload: bool) -> None:
    scene = session.scene
    changed = session.converge(wanted)
    content = "".join(edit.content or "" for edit in wanted)
    properties = unit_settings.properties_from(scene.unit, _with_ours(scene, content))
    needs_reload = changed or pending.unit_differs(scene)
    if needs_reload and reload_systemd(session, defer_reload):
        needs_reload = False
        if not session.check_mode:
            scene = session.look()
            properties = dict(scene.unit.loaded)
    for ours in unitfiles.parse(content, "", "Service", unit_settings.NEEDED):
        if not unit_settings.is_sound(ours.name, properties):
            winner = [one for one in _with_ours(scene, content) if one.name == ours.name][-1]
            summary = f"{ours.name}={ours.value} is overridden by {winner.name}={winner.value} ({winner.source})"
            session.find(setting_overridden, [Hit(summary, ours.name, evidence=winner._asdict())])
    session.pending += pending.for_unit(scene, properties, needs_reload)


def harden(session: Session, defer_reload: bool) -> None:
    lines = "".join(f"{name}={value}\n" for name, value in lacking(session.scene).items())
    _settle(session, [OwnFile(_path(session.scene), f"{HEADER}[Service]\n{lines}")] if lines else [], defer_reload)


def restore(session: Session, edits: Sequence[Edit], defer_reload: bool) -> None:
    """Go back to earlier edits, or to none."""
    if session.workspace.recorded(ROLE) == list(edits):
        if session.scene.node.unit and pending.unit_differs(session.scene):  # An earlier run stopped short.
            _reload_back(session, defer_reload)
    elif session.scene.node.unit is None:
        session.converge(edits)
    elif session.is_busy:
        reason = "the drop-in stays until the node is empty: without it, running jobs could lose their limits"
        session.pending.append(pending.Pending(ROLE, "reload", reason))
    else:
        _settle(session, [edit for edit in edits if isinstance(edit, OwnFile)], defer_reload)


def _reload_back(session: Session, defer_reload: bool) -> None:
    if session.is_busy or not reload_systemd(session, defer_reload):
        session.pending += pending.for_unit(session.scene, {}, needs_reload=True)
