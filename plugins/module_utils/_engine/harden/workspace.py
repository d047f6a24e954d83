"""Turns a role's edits into changed files: plan, then record, then write."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from posixpath import basename, dirname
from typing import NamedTuple

from ..base import kernel_arguments
from ..base.errors import RoostError
from ..model import closing_files
from ..model.changes import Change
from ..model.condor_files import CLOSED_FILE, HEADER
from ..model.edits import BOOT_ENTRIES, Edit, OwnFile
from ..model.ledger import Ledger
from ..observe.boot import read_grubby
from ..system.clients import System
from .traces import has_our_name

_USUAL_MODE = 0o644


class FileChange(NamedTuple):
    path: str
    before: str | None
    after: str | None
    mode: int = _USUAL_MODE

    def as_change(self) -> Change:
        if self.before is None:
            return Change("create-file", self.path)
        if self.after is None:
            return Change("remove-file", self.path)
        return Change("edit-file", self.path)


class EditPlan(NamedTuple):
    role: str
    edits: list[Edit]
    changes: list[FileChange]


class Workspace:
    def __init__(self, system: System, ledger: Ledger, check_mode: bool) -> None:
        self._system = system
        self._files = system.files
        self._deadline = system.deadline
        self._check_mode = check_mode
        self.ledger = ledger
        self.changes: list[FileChange] = []
        self.has_work = False
        """A file or the ledger has been changed or, in check mode, would be."""

    def save(self) -> None:
        self.has_work = True
        if not self._check_mode:
            self._system.ledger_file.save(self.ledger)

    def read(self, path: str) -> str | None:
        if path == BOOT_ENTRIES:
            return " ".join(read_grubby(self._deadline) or ())
        return self._system.read_file(path)

    def recorded(self, role: str) -> list[Edit]:
        return list(self.ledger.edits.get(role, ()))

    def holds_only_ours(self, path: str) -> bool:
        """Whether a file is as the collection has written it, or is one of its own that it has taken away."""
        text = self.read(path)
        if text is None and closing_files.is_one(path):  # Whoever took it away, that only undoes our closing.
            return True
        recorded: list[OwnFile] = []
        for edits in self.ledger.edits.values():
            recorded += [edit for edit in edits if isinstance(edit, OwnFile) and edit.path == path]
        if recorded:
            would_be_written = self._check_mode and any(change.path == path for change in self.changes)
            return would_be_written or text == recorded[-1].content
        if not has_our_name(path):
            return False
        # A rendered file is in no ledger. Nor is another node's closing in a shared folder, which is not ours.
        return text is None or (text.startswith(HEADER) and basename(path) != CLOSED_FILE)

    def plan(self, role: str, wanted: Sequence[Edit]) -> EditPlan:
        """Undo what the role no longer wants, newest first, and make what is missing."""
        recorded = self.recorded(role)
        before: dict[str, str | None] = {}
        modes = {}
        for edit in (*recorded, *wanted):
            if edit.path not in before:
                before[edit.path] = self.read(edit.path)
            if isinstance(edit, OwnFile):
                modes[edit.path] = edit.mode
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
        changes = []
        for path, text in texts.items():
            if text != before[path]:
                changes.append(FileChange(path, before[path], text, modes.get(path, _USUAL_MODE)))
        return EditPlan(role, kept, changes)

    def apply(self, plan: EditPlan) -> bool:
        """Says whether a file changes."""
        if plan.changes or plan.edits != self.recorded(plan.role):
            self.has_work = True
            if not self._check_mode:
                self._write(plan)
        self.changes += plan.changes
        return bool(plan.changes)

    def _write(self, plan: EditPlan) -> None:
        """All that needs space is written before anything is put in place, so a full disk changes nothing."""
        ledger = self.ledger
        recorded = self.recorded(plan.role)
        unwritten = {change.path for change in plan.changes}
        try:
            with contextlib.ExitStack() as stack:
                writes = [(change.path, self._stage(change, stack)) for change in plan.changes]
                # While the files are put in place the ledger holds the old edits and the new, so either can be undone.
                ledger.edits[plan.role] = recorded + [edit for edit in plan.edits if edit not in recorded]
                announce = stack.enter_context(self._system.ledger_file.staged(ledger, "-before"))
                ledger.edits[plan.role] = plan.edits
                conclude = stack.enter_context(self._system.ledger_file.staged(ledger, "-after"))
                announce()
                for path, write in writes:
                    if path == BOOT_ENTRIES:  # grubby can fail halfway, and then its changes must be on record.
                        unwritten.discard(path)
                    write()
                    unwritten.discard(path)
                conclude()
        except (OSError, RoostError) as error:
            self._record_partial_write(plan, recorded, unwritten)
            if isinstance(error, RoostError):
                raise
            path = error.filename2 or error.filename or "its files"
            raise RoostError(f"{plan.role} could not write {path}: {error.strerror}") from error
        if self._remove_empty_folders():
            self.save()

    def _record_partial_write(self, plan: EditPlan, recorded: Sequence[Edit], unwritten: set[str]) -> None:
        """The new edits of the files that were written, and the old ones of the others. The boot entries keep both."""
        made = [edit for edit in plan.edits if edit.path not in unwritten]
        may_be_as_before = {*unwritten, BOOT_ENTRIES}
        kept = [edit for edit in recorded if edit.path in may_be_as_before and edit not in made]
        self.ledger.edits[plan.role] = kept + made
        with contextlib.suppress(OSError):
            self._remove_empty_folders()
            self.save()

    def _stage(self, change: FileChange, stack: contextlib.ExitStack) -> Callable[[], None]:
        if change.path == BOOT_ENTRIES:
            return partial(self._update_kernels, change)
        if change.after is None:
            return partial(self._files.remove, change.path)
        made = self._files.make_folder(dirname(change.path))
        self.ledger.folders += [folder for folder in made if folder not in self.ledger.folders]
        return stack.enter_context(self._files.staged(change.path, change.after, change.mode))

    def _update_kernels(self, change: FileChange) -> None:
        """With ALL, grubby also updates /etc/kernel/cmdline, which new kernels inherit."""
        before = kernel_arguments.split(change.before or "")
        after = kernel_arguments.split(change.after or "")
        removed = [argument for argument in before if argument not in after]
        added = [argument for argument in after if argument not in before]
        for option, arguments in (("--remove-args", removed), ("--args", added)):
            if arguments:
                # Without --no-etc-grub-update, grubby overwrites GRUB_CMDLINE_LINUX_DEFAULT.
                # That option swallows the argument after it, so it comes last.
                edit = f"{option}={' '.join(arguments)}"
                self._deadline.output("grubby", "--update-kernel=ALL", edit, "--no-etc-grub-update", share=0.5)

    def _remove_empty_folders(self) -> bool:
        folders = self.ledger.folders
        for folder in sorted(folders, reverse=True):
            self._files.remove_if_empty(folder)
        self.ledger.folders = [folder for folder in folders if self._files.is_folder(folder)]
        return self.ledger.folders != folders
