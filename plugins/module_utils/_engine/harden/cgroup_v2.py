"""The role cgroup_v2: makes the unified hierarchy the state after the next boot. It never reboots or remounts."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from .. import pending, versions
from ..condor_files import HEADER
from ..edits import BOOT_ENTRIES, DisableLine, Edit, KernelArgument, OwnFile
from ..errors import RoostError
from ..kernel_arguments import CONTROLLERS, UNIFIED_ARGUMENT, cgroup_effect, name_and_value
from ..observe.boot import GRUB_CONFIG, read_boot
from ..rules.known_faults import armed_by_cgroup_v2
from ..state import write_atomically
from ..text import listed
from .session import Session
from .workspace import Plan

ROLE = "cgroup_v2"
GRUB_SNIPPET = "/etc/default/grub.d/zz-roost.cfg"
FSTAB = "/etc/fstab"
_FORCING_V1 = (UNIFIED_ARGUMENT, "systemd.legacy_systemd_cgroup_controller", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE")
_V1_SERVICES = ("cgconfig.service", "cgred.service")
_ONLY_ON_V1 = f"{HEADER}[Unit]\nConditionPathExists=!/sys/fs/cgroup/cgroup.controllers\n"


def argument_changes(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """What to remove and what to add. A cgroup_disable keeps the controllers that jobs do not need."""
    unified = f"{UNIFIED_ARGUMENT}=1"
    remove, add = [], [unified]
    for argument in dict.fromkeys(arguments):
        name, value = name_and_value(argument)
        if name in _FORCING_V1 and argument != unified:
            remove.append(argument)
        elif name == "cgroup_disable" and cgroup_effect([argument]).disabled:
            remove.append(argument)
            rest = [one for one in value.split(",") if one and one not in (*CONTROLLERS, "blkio")]
            add += [f"cgroup_disable={','.join(rest)}"] if rest else []
    return remove, [argument for argument in add if argument not in arguments]


def grub_snippet(remove: Sequence[str], add: Sequence[str]) -> str:
    """The shell has already undone the site's quoting when this runs, so any quoting gives the same result."""
    lines = "".join(
        f'GRUB_CMDLINE_LINUX{suffix}=$(roost_without {shlex.quote(argument)} "$GRUB_CMDLINE_LINUX{suffix}")\n'
        for argument in remove
        for suffix in ("", "_DEFAULT")
    )
    without = (
        "roost_without() {\n"
        "    roost_rest=\" $(printf '%s' \"$2\" | tr '\\t\\n' '  ') \"\n"
        '    while [ "${roost_rest#*" $1 "}" != "$roost_rest" ]; do\n'
        '        roost_rest="${roost_rest%%" $1 "*} ${roost_rest#*" $1 "}"\n'
        "    done\n"
        "    roost_rest=${roost_rest# }\n"
        "    printf '%s' \"${roost_rest% }\"\n"
        "}\n"
    )
    added = f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX "{shlex.quote(" ".join(add))}\n' if add else ""
    return HEADER + (without if remove else "") + lines + added


def fstab_lines(fstab: str) -> list[str]:
    """Those that mount cgroup v1, cover the hierarchy, or make it read-only."""
    lines = []
    for line in fstab.split("\n"):
        fields = line.split()
        if len(fields) >= 3 and not fields[0].startswith("#"):
            on_top = fields[1].rstrip("/") == "/sys/fs/cgroup"
            read_only = len(fields) > 3 and "ro" in fields[3].split(",")
            if fields[2] == "cgroup" or (on_top and (fields[2] != "cgroup2" or read_only)):
                lines.append(line)
    return lines


def _v1_services() -> list[Edit]:
    enabled = (
        name
        for name in _V1_SERVICES
        for target in ("sysinit", "multi-user")
        if os.path.lexists(f"/etc/systemd/system/{target}.target.wants/{name}")
    )
    return [OwnFile(f"/etc/systemd/system/{name}.d/zz-roost.conf", _ONLY_ON_V1) for name in enabled]


def _boot_edits(session: Session, arguments: Sequence[str]) -> list[Edit]:
    remove, add = argument_changes(arguments)
    if session.scene.boot.next_source == BOOT_ENTRIES:
        return [
            *(KernelArgument(one, wanted=False) for one in remove),
            *(KernelArgument(one, wanted=True) for one in add),
        ]
    if "\r" in (session.workspace.read("/etc/default/grub") or ""):
        raise RoostError(
            "/etc/default/grub has Windows line ends, which would get into the kernel's arguments: convert it"
        )
    return [OwnFile(GRUB_SNIPPET, grub_snippet(remove, add))]


def _wanted(session: Session) -> list[Edit]:
    scene = session.scene
    wanted = session.workspace.recorded(ROLE)
    if scene.boot.next_arguments is not None and not pending.next_boot_is_right(scene):
        new = _boot_edits(session, scene.boot.next_arguments)
        wanted = [edit for edit in wanted if edit.path != GRUB_SNIPPET or edit in new] + new
    wanted += [DisableLine(FSTAB, line) for line in fstab_lines(session.workspace.read(FSTAB) or "")]
    return wanted if pending.cgroups_are_right(scene) else wanted + _v1_services()


def _fault_in_entry(before: Sequence[str], after: Sequence[str]) -> str | None:
    lost = [argument for argument in before if argument not in after and argument not in argument_changes(before)[0]]
    effect = cgroup_effect(after)
    if effect.unified is not True or effect.disabled:
        return f"the boot entry would still not be right: {' '.join(after)}"
    return f"the boot entry would lose {listed(lost)}, which only the old entry has" if lost else None


def _rewrite_entry(session: Session, earlier: Sequence[Edit]) -> None:
    """Make the boot entry, check it, and put everything back if it is not what was meant."""
    boot = session.scene.boot
    uses_grub = boot.next_source == GRUB_CONFIG
    old_config = session.workspace.read(GRUB_CONFIG) if uses_grub else None
    try:
        if uses_grub:
            session.run("update-grub", "update-grub")
        if session.check_mode:
            return
        fault = _fault_in_entry(boot.next_arguments or (), read_boot(session.deadline).next_arguments or ())
        if fault:
            raise RoostError(fault)
    except RoostError as error:
        session.converge(earlier)
        if old_config is not None:
            write_atomically(GRUB_CONFIG, old_config)
        raise RoostError(f"the boot loader was left as it was, because {error}") from error


def harden(session: Session, edit_boot: bool) -> None:
    scene = session.scene
    if scene.boot.in_container:
        if not pending.cgroups_are_right(scene):
            session.refuse("a container's cgroups are set by its host", "Move the host to cgroup v2.")
        return
    entry_is_right = pending.next_boot_is_right(scene)
    earlier = session.workspace.recorded(ROLE)
    plan = session.workspace.plan(ROLE, _wanted(session))
    fault = armed_by_cgroup_v2(scene)
    if fault:
        session.refuse(f"on cgroup v2, {fault.summary}", fault.remedy or "")
        if earlier:
            restore(session, [])
    elif entry_is_right and not plan.changes:
        session.pending += pending.for_boot(scene)
    elif scene.config.version not in versions.CGROUP_V2:
        session.refuse(
            f"HTCondor {versions.show(scene.config.version)} cannot use cgroup v2", "Upgrade to at least 23.0.19."
        )
    elif scene.boot.next_arguments is None and not entry_is_right:
        remove, add = argument_changes(scene.boot.arguments)
        remedy = f"Where this node's kernel arguments are kept, add [{' '.join(add)}] and remove [{' '.join(remove)}]."
        session.refuse("the node has neither grubby nor GRUB", remedy)
    elif not edit_boot:
        remove, add = argument_changes(scene.boot.next_arguments or ()) if not entry_is_right else ([], [])
        steps = [f"remove {one}" for one in remove] + [f"add {one}" for one in add]
        steps += [f"edit {change.path}" for change in plan.changes if change.path not in (GRUB_SNIPPET, BOOT_ENTRIES)]
        session.notes.append(
            f"with roost_cgroup_v2_edit_boot, or in a rollout that may reboot, it would: {', '.join(steps)}"
        )
    else:
        session.apply(plan)
        if not entry_is_right:
            _rewrite_entry(session, earlier)
        if not pending.cgroups_are_right(scene):
            session.pending.append(pending.INTO_V2)


def restore(session: Session, edits: Sequence[Edit]) -> None:
    """The ledger keeps the snippet until GRUB has been regenerated without it, so an interrupted run is repeated."""
    plan = session.workspace.plan(ROLE, edits)
    recorded = session.workspace.recorded(ROLE)
    if [edit for edit in recorded if edit.path == GRUB_SNIPPET] != [
        edit for edit in edits if edit.path == GRUB_SNIPPET
    ]:
        session.apply(Plan(ROLE, recorded, plan.changes))
        session.run("update-grub", "update-grub")
        plan = Plan(ROLE, plan.edits, [])
    session.apply(plan)
    if recorded and not session.check_mode:
        boot = read_boot(session.deadline)
        if boot.next_arguments and cgroup_effect(boot.next_arguments) != cgroup_effect(boot.arguments):
            session.pending.append(pending.Pending(ROLE, "reboot", "the next boot has the earlier cgroup arguments"))
