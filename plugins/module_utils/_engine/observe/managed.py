"""The collection's own changes, as they stand on the node now."""

from __future__ import annotations

import os

from .. import condor_files
from ..edits import BOOT_ENTRIES, OwnFile
from ..ledger import Ledger
from ..model import Managed
from .files import read_text


def read_managed() -> Managed:
    ledger = Ledger.load()
    drifted = []
    settings = {}
    for role, edits in ledger.edits.items():
        for edit in edits:
            if edit.path == BOOT_ENTRIES:  # The rules about the next boot cover these.
                continue
            text = read_text(edit.path)
            name = os.path.basename(edit.path)
            if edit.apply(text) != text:
                drifted.append((role, edit.path, text is None))
            elif isinstance(edit, OwnFile) and name in (condor_files.SETTINGS_FILE, condor_files.PID_NAMESPACES_FILE):
                settings[name] = condor_files.assignments([text or ""])
    roles = tuple(role for role, edits in ledger.edits.items() if edits)
    return Managed(roles, tuple(dict.fromkeys(drifted)), settings, ledger.rollout)
