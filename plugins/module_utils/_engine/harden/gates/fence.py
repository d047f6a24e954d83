"""The gate for the signal fence, which is proven with a real signal."""

from __future__ import annotations

from functools import partial

from ...base.errors import RefusedError, UnreadableError
from ...model.changes import Change
from ...model.node import Fence
from ...system.bpftool import pin_folder
from ...system.trial_signals import try_signal
from ..probe import idle_account
from ..run import RoleRun
from ..wants import FenceEdits, Refusal


def _prove(run: RoleRun, folder: str, enforce: bool) -> None:
    bpftool = run.system.bpftool
    account = idle_account(run.facts, run.system.users)
    trial = run.system.deadline.call("the trial signal", partial(try_signal, account))
    fence = bpftool.fence(folder)
    bpftool.forget_count(folder, account.uid, enforce)
    was_counted = any(count.uid == account.uid and count.blocked == enforce for count in fence.counts)
    if not fence.attached or not was_counted:
        raise UnreadableError("it did not notice a trial signal")
    if not trial.arrived_inside:
        raise UnreadableError("it stopped a trial signal inside the namespace")
    if enforce and trial.arrived_outside:
        raise UnreadableError("a trial signal left the namespace")
    # An older fence that is still in place may have blocked the signal. That says nothing about this one.
    if not enforce and not trial.arrived_outside and bpftool.folders() == [folder]:
        raise UnreadableError("a trial signal could not leave the namespace")


def _load_and_prove(run: RoleRun, program: str, enforce: bool, before: Fence) -> None:
    """A new program only observes until it has passed one trial. If a trial fails, all is put back as it was."""
    bpftool = run.system.bpftool
    folder = pin_folder(program)
    try:
        if not before.attached:
            run.system.files.remove_folder(folder)
            bpftool.load(program, folder)
            _prove(run, folder, enforce=False)
        bpftool.switch(folder, enforce)
        _prove(run, folder, enforce)
    except UnreadableError as error:
        if before.attached:
            bpftool.switch(folder, before.enforcing)
        else:
            run.system.files.remove_folder(folder)
        remedy = "Check the object, and the kernel's BPF support."
        raise RefusedError(f"the fence does not work here: {error}", remedy) from error


def _activate(run: RoleRun, program: str, enforce: bool) -> bool:
    """Says whether the program is now in the kernel, in that mode."""
    before = run.system.bpftool.fence(pin_folder(program))
    if before.attached and before.enforcing == enforce:
        return True
    change = Change("enforce-fence" if enforce else "observe-with-fence")
    try:
        run.act(change, partial(_load_and_prove, run, program, enforce, before))
    except RefusedError as refusal:
        run.refuse(Refusal(refusal.cause, refusal.remedy))
        return False
    run.report.unproven = run.check_mode
    return True


def set_fence(run: RoleRun, want: FenceEdits) -> None:
    """An earlier program stays in the kernel until the new one has been proven."""
    kept_folder = None
    unloading = Change("unload-fence")
    if want.program:
        if not _activate(run, want.program, want.enforce):
            return
        kept_folder = pin_folder(want.program)
        unloading = Change("unload-earlier-fence")
    run.converge(want.edits)
    for folder in run.system.bpftool.folders():
        if folder != kept_folder:
            run.act(unloading, partial(run.system.files.remove_folder, folder))
