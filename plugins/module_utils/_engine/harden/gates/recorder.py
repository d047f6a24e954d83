"""The gate for the recorder of signals. Its service reports that it has started only after a trial signal."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from posixpath import basename

from ...base.errors import UnreadableError
from ...base.names import RECORDER_SERVICE
from ...base.stored import RECORDER_OBJECT
from ...base.text import encode
from ...model.changes import Change
from ...model.edits import Edit, OwnFile
from ...recorder.record import refuse_newer
from ...recorder.service import load_and_prove
from ...rules.pending import not_loaded
from ..roles.signal_recorder import USE_AUDIT
from ..run import RoleRun
from ..wants import Refusal
from .reload import reload_or_report


def _state(run: RoleRun) -> dict[str, str]:
    (unit,) = run.system.systemd.show(("ActiveState", "NeedDaemonReload", "StatusText"), RECORDER_SERVICE)
    return unit


def _stop(run: RoleRun) -> None:
    run.system.systemd.stop(RECORDER_SERVICE)
    run.system.systemd.forget_failure(RECORDER_SERVICE)


def _stop_if_there(run: RoleRun) -> None:
    if _state(run)["ActiveState"] != "inactive":
        run.act(Change("stop-unit", RECORDER_SERVICE), partial(_stop, run))


def _passes_trial(run: RoleRun, edits: Sequence[Edit]) -> bool:
    """In a helper, so that a kernel which cannot run it is left as it was."""
    (program,) = (edit.content or "" for edit in edits if isinstance(edit, OwnFile) and edit.path == RECORDER_OBJECT)

    def trial() -> None:
        load_and_prove(encode(program))

    try:
        run.system.deadline.call("the trial signal", trial, share=0.5)
    except UnreadableError as error:
        run.refuse(Refusal(f"the recorder does not work on this kernel: {error}", USE_AUDIT))
        return False
    return True


def _put_back(run: RoleRun, earlier: Sequence[Edit], error: UnreadableError) -> None:
    reason = _state(run).get("StatusText") or error
    _stop(run)
    run.converge(earlier)
    if earlier:
        with contextlib.suppress(UnreadableError):  # The audit then reports it as inactive.
            run.system.systemd.start(RECORDER_SERVICE)
    remedy = f"See journalctl -u {RECORDER_SERVICE}, or use the role signal_audit."
    run.refuse(Refusal(f"the recorder's service did not start: {reason}", remedy))


def _install(run: RoleRun, edits: Sequence[Edit]) -> None:
    earlier = run.recorded
    plan = run.workspace.plan(run.role, edits)
    if not plan.changes and _state(run)["ActiveState"] == "active":
        run.workspace.apply(plan)
        return
    run.system.deadline.call("the record of signals", partial(refuse_newer, run.system.files))
    run.report.unproven = run.check_mode
    if not run.check_mode and not _passes_trial(run, edits):
        return
    # It is stopped first, so that a run which is cut short leaves no old recorder beside new files.
    _stop_if_there(run)
    run.workspace.apply(plan)
    has_new_unit = any(basename(change.path) == RECORDER_SERVICE for change in plan.changes)
    if has_new_unit and _state(run)["NeedDaemonReload"] == "yes":
        reload_or_report(run, not_loaded(RECORDER_SERVICE))
    try:
        run.act(Change("start-unit", RECORDER_SERVICE), partial(run.system.systemd.start, RECORDER_SERVICE))
    except UnreadableError as error:
        _put_back(run, earlier, error)


def set_recorder(run: RoleRun, edits: Sequence[Edit]) -> None:
    if edits:
        _install(run, edits)
    else:
        _stop_if_there(run)
        run.converge([])
