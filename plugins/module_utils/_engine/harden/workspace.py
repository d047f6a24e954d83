"""Turns a role's edits into changed files: plan, then record, then write."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from .. import kernel_arguments
from ..deadline import Deadline
from ..edits import BOOT_ENTRIES, Edit, OwnFile
from ..errors import RoostError
from ..ledger import Ledger
from ..observe.boot import parse_grubby
from ..observe.files import read_text
from ..state import staged


@dataclass(frozen=True)
class Change:
    path: str
    before: str | None
    after: str | None
    mode: int = 0o644


@dataclass(frozen=True)
class Plan:
    role: str
    edits: list[Edit]
    changes: list[Change]


class Workspace:
    def __init__(self, ledger: Ledger, deadline: Deadline) -> None:
        self.ledger = ledger
        self._deadline = deadline

    def read(self, path: str) -> str | None:
        if path == BOOT_ENTRIES:
            return " ".join(parse_grubby(self._deadline.output("grubby", "--info=DEFAULT"))[0])
        return self._deadline.call(path, lambda: read_text(path))

    def recorded(self, role: str) -> list[Edit]:
        return list(self.ledger.edits.get(role, ()))

    def plan(self, role: str, wanted: Sequence[Edit]) -> Plan:
        """Undo what the role no longer wants, newest first, and make what is missing."""
        recorded = self.recorded(role)
        before = {path: self.read(path) for path in dict.fromkeys(edit.path for edit in (*recorded, *wanted))}
        texts = dict(before)
        for edit in reversed(recorded):
            if edit not in wanted:
                texts[edit.path] = edit.undo(texts[edit.path])
        kept = []
        for edit in dict.fromkeys(wanted):
            text = texts[edit.path]
            texts[edit.path] = edit.apply(text)
            if edit in recorded:
                kept.append(recorded[recorded.index(edit)])
            elif texts[edit.path] != text or (isinstance(edit, OwnFile) and edit.content is not None):
                # A line that the site already had is the site's, and revert must leave it.
                kept.append(edit.noting(text))
        modes = {edit.path: edit.mode for edit in (*recorded, *wanted) if isinstance(edit, OwnFile)}
        changes = [
            Change(path, before[path], text, modes.get(path, 0o644))
            for path, text in texts.items()
            if text != before[path]
        ]
        return Plan(role, kept, changes)

    def apply(self, plan: Plan) -> None:
        """All that needs space is written before anything is put in place, so a full disk changes nothing."""
        ledger, recorded = self.ledger, self.recorded(plan.role)
        if not plan.changes and plan.edits == recorded:
            return
        unwritten = {change.path for change in plan.changes}
        try:
            with contextlib.ExitStack() as stack:
                writes = [(change.path, self._stage(change, stack)) for change in plan.changes]
                # While the files are put in place the ledger holds the old edits and the new, so either can be undone.
                ledger.edits[plan.role] = recorded + [edit for edit in plan.edits if edit not in recorded]
                announce = stack.enter_context(ledger.staged("-before"))
                ledger.edits[plan.role] = plan.edits
                conclude = stack.enter_context(ledger.staged("-after"))
                announce()
                for path, write in writes:
                    # grubby can fail halfway, and then its changes must be on record.
                    unwritten -= {BOOT_ENTRIES} & {path}
                    write()
                    unwritten.discard(path)
                conclude()
        except (OSError, RoostError) as error:
            made = [edit for edit in plan.edits if edit.path not in unwritten]
            kept = [edit for edit in recorded if edit.path in {*unwritten, BOOT_ENTRIES} and edit not in made]
            ledger.edits[plan.role] = kept + made
            with contextlib.suppress(OSError):
                self._remove_empty_folders()
                ledger.save()
            if isinstance(error, RoostError):
                raise
            path = error.filename2 or error.filename or "its files"
            raise RoostError(f"{plan.role} could not write {path}: {error.strerror}") from error
        if self._remove_empty_folders():
            ledger.save()

    def _stage(self, change: Change, stack: contextlib.ExitStack) -> Callable[[], None]:
        if change.path == BOOT_ENTRIES:
            return partial(self._update_kernels, change)
        if change.after is None:
            return partial(os.unlink, change.path)
        for folder in _missing_folders(change.path):
            os.mkdir(folder)
            os.chmod(folder, 0o755)
            self.ledger.folders += [] if folder in self.ledger.folders else [folder]
        return stack.enter_context(staged(change.path, change.after, change.mode))

    def _update_kernels(self, change: Change) -> None:
        """With ALL, grubby also updates /etc/default/grub and /etc/kernel/cmdline, which new kernels inherit."""
        before, after = kernel_arguments.split(change.before or ""), kernel_arguments.split(change.after or "")
        removed = [argument for argument in before if argument not in after]
        added = [argument for argument in after if argument not in before]
        for option, arguments in (("--remove-args", removed), ("--args", added)):
            if arguments:
                self._deadline.output("grubby", "--update-kernel=ALL", f"{option}={' '.join(arguments)}", share=0.5)

    def _remove_empty_folders(self) -> bool:
        folders = self.ledger.folders
        for folder in sorted(folders, reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        self.ledger.folders = [folder for folder in folders if os.path.isdir(folder)]
        return self.ledger.folders != folders


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if os.path.isdir(folder) else [*_missing_folders(folder), folder]
