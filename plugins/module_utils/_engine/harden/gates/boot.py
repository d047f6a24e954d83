"""The gate for the boot entry: it is checked after each change, and put back if it is not what was meant."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...base.errors import RoostError
from ...base.kernel_arguments import argument_changes, cgroup_effect
from ...base.text import listed
from ...model.changes import Change
from ...model.edits import Edit, KernelArgument, Rewritten
from ...observe.boot import GRUB_CONFIG, GRUB_SNIPPET, grubbys_files, read_boot
from ...rules import pending
from ...rules.pending import Pending
from ..run import RoleRun
from ..workspace import EditPlan, FileChange


def _fault_in_entry(before: Sequence[str], after: Sequence[str]) -> str | None:
    effect = cgroup_effect(after)
    if effect.unified is not True or effect.disabled:
        return f"the boot entry would still not be right: {' '.join(after)}"
    meant_to_go, _ = argument_changes(before)
    lost = [argument for argument in before if argument not in after and argument not in meant_to_go]
    if lost:
        return f"the boot entry would lose {listed(lost)}, which only the old entry has"
    return None


def _update_grub(run: RoleRun) -> None:
    run.act(Change("update-grub"), partial(run.system.deadline.change, "update-grub"))


def _has_arguments(edits: Sequence[Edit]) -> bool:
    return any(isinstance(edit, KernelArgument) for edit in edits)


def _converge(run: RoleRun, edits: Sequence[Edit]) -> None:
    """Also records what grubby does to its files, since taking an argument out and back in moves it."""
    workspace = run.workspace
    before = {}
    if _has_arguments(edits) and not _has_arguments(run.recorded):
        before = {path: workspace.read(path) for path in grubbys_files(run.system.files)}
    run.converge(edits)
    recorded = run.recorded
    for path, old_text in before.items():
        new_text = workspace.read(path)
        if new_text != old_text:
            recorded.append(Rewritten(path, new_text, old_text))
    workspace.apply(EditPlan(run.role, recorded, []))


def _left_as_grubby_wrote(run: RoleRun) -> list[Rewritten]:
    untouched = []
    for edit in run.recorded:
        if isinstance(edit, Rewritten) and run.workspace.read(edit.path) == edit.after:
            untouched.append(edit)
    return untouched


def _take_back(run: RoleRun, edits: Sequence[Edit]) -> None:
    """When the last argument goes, grubby's files get their old text, unless someone else has edited them since."""
    workspace = run.workspace
    to_restore = []
    if not _has_arguments(edits):
        to_restore = _left_as_grubby_wrote(run)
    run.converge([*edits, *to_restore])
    changes = []
    for edit in to_restore:
        text = workspace.read(edit.path)
        if text != edit.before:
            changes.append(FileChange(edit.path, text, edit.before))
    kept = [edit for edit in run.recorded if edit not in to_restore]
    workspace.apply(EditPlan(run.role, kept, changes))


def edit_boot_entry(run: RoleRun, edits: Sequence[Edit]) -> None:
    boot = run.facts.boot
    earlier = run.recorded
    _converge(run, edits)
    if pending.next_boot_is_right(run.facts):
        return
    old_config = None
    if boot.next_source == GRUB_CONFIG:
        old_config = run.workspace.read(GRUB_CONFIG)
    try:
        if old_config is not None:
            _update_grub(run)
        if not run.check_mode:
            now = read_boot(run.system)
            fault = _fault_in_entry(boot.next_arguments or (), now.next_arguments or ())
            if fault:
                raise RoostError(fault)
    except RoostError as error:
        _take_back(run, earlier)
        if old_config is not None:
            run.system.files.write(GRUB_CONFIG, old_config)
        raise RoostError(f"the boot loader was left as it was, because {error}") from error


def restore_boot_entry(run: RoleRun, edits: Sequence[Edit]) -> None:
    """The ledger keeps the snippet until GRUB has been regenerated without it, so an interrupted run is repeated."""
    recorded = run.recorded
    differing = set(recorded).symmetric_difference(edits)
    snippet_changes = any(edit.path == GRUB_SNIPPET for edit in differing)
    if snippet_changes and not _has_arguments(recorded):
        plan = run.workspace.plan(run.role, edits)
        run.workspace.apply(plan._replace(edits=recorded))
        _update_grub(run)
        run.workspace.apply(plan._replace(changes=[]))
    else:
        _take_back(run, edits)
    if recorded and not run.check_mode:
        boot = read_boot(run.system)
        if boot.next_arguments and cgroup_effect(boot.next_arguments) != cgroup_effect(boot.arguments):
            run.report.pending.append(Pending(run.role, "reboot", "the next boot has the earlier cgroup arguments"))
