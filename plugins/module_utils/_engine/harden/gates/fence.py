"""The gate for the signal fence, which is proven with a real signal."""

from __future__ import annotations

from functools import partial

from ...base.errors import UnreadableError
from ...model.changes import Change
from ...system.bpftool import pin_folder
from ...system.trial_signals import try_signal
from ..probe import idle_account
from ..run import RoleRun
from ..wants import FenceEdits, Refusal


def _prove(run: RoleRun, folder: str, enforce: bool) -> None:
    bpftool, account = run.system.bpftool, idle_account(run.facts, run.system.users)
    trial = run.system.deadline.call("the trial signal", partial(try_signal, account))
    fence = bpftool.fence(folder)
    bpftool.forget_count(folder, account.uid, enforce)
    if not fence.attached or not any(count[:2] == (account.uid, enforce) for count in fence.counts):
        raise UnreadableError("it did not notice a trial signal")
    if not trial.arrived_inside:
        raise UnreadableError("it stopped a trial signal inside the namespace")
    # Only the first fence that blocks is of interest, and an older one may still be in place.
    if trial.arrived_outside == enforce and (enforce or bpftool.folders() == [folder]):
        raise UnreadableError(f"a trial signal {'left' if enforce else 'could not leave'} the namespace")


def _activate(run: RoleRun, program: str, enforce: bool) -> bool:
    """A new program only observes until it has passed one trial. The old one stays until then."""
    bpftool, files, folder = run.system.bpftool, run.system.files, pin_folder(program)
    before = bpftool.fence(folder)
    if before.attached and before.enforcing == enforce:
        return True
    if not run.check_mode:
        try:
            if not before.attached:
                files.remove_folder(folder)
                bpftool.load(program, folder)
                _prove(run, folder, enforce=False)
            bpftool.switch(folder, enforce)
            _prove(run, folder, enforce)
        except UnreadableError as error:
            if before.attached:
                bpftool.switch(folder, before.enforcing)
            else:
                files.remove_folder(folder)
            remedy = "Check the object, and the kernel's BPF support."
            run.refuse(Refusal(f"the fence does not work here: {error}", remedy))
            return False
    run.report.unproven = run.check_mode
    run.report.actions.append(Change("enforce-fence" if enforce else "observe-with-fence"))
    return True


def set_fence(run: RoleRun, want: FenceEdits) -> None:
    if want.program and not _activate(run, want.program, want.enforce):
        return
    run.converge(want.edits)
    kept = want.program and pin_folder(want.program)
    for folder in (folder for folder in run.system.bpftool.folders() if folder != kept):
        change = Change("unload-earlier-fence" if kept else "unload-fence")
        run.act(change, partial(run.system.files.remove_folder, folder))
