"""The collection's own changes, as they stand on the node now."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from posixpath import basename

from ..base.stored import COMMAND
from ..model import condor_files, quarantine_ad
from ..model.edits import BOOT_ENTRIES, OwnFile
from ..model.holds import BY_HAND, Hold
from ..model.ledger import Ledger
from ..model.node import Managed
from ..system import clock
from ..system.clients import System
from ..system.files import Files
from ..system.ledger import LedgerFile
from ..system.quarantine_file import load_state
from .own_repairs import read_own_repairs


def _command_version(files: Files) -> str | None:
    """It is on the second line. The first release wrote none."""
    match = re.match(r"#!\S+ -IS\n(?:# roost ([0-9]+(?:\.[0-9]+)*)\n|PK)", files.read(COMMAND, 500) or "")
    if match is None:
        return None
    return match[1] or "0.1.0"


def _holds(ledger: Ledger, drifted_roles: Collection[str], files: Files) -> Iterator[Hold]:
    if ledger.hold:
        has_its_files = bool(ledger.edits.get(BY_HAND)) and BY_HAND not in drifted_roles
        yield ledger.hold.as_hold()._replace(in_force=ledger.hold.by_command or has_its_files)
    if ledger.rollout.closed_at:
        yield ledger.rollout.as_hold(ledger.rollout.closed_at)._replace(in_force="rollout" not in drifted_roles)
    # What the startd is told counts. The stored state outlives a guard that has died.
    if quarantine_ad.refuses(files.read(quarantine_ad.FILE) or "", clock.now()):
        hold = load_state(files).as_hold()
        yield hold or Hold("quarantine", "its quarantine", clock.now(), "its record could not be written")


def _read(ledger_file: LedgerFile, files: Files) -> Managed:
    ledger = ledger_file.load()
    drifted = []
    settings = {}
    for role, edits in ledger.edits.items():
        for edit in edits:
            if edit.path == BOOT_ENTRIES:  # The rules about the next boot cover these.
                continue
            text = files.read(edit.path)
            name = basename(edit.path)
            if edit.apply(text) != text:
                drifted.append((role, edit.path, text is None))
            elif isinstance(edit, OwnFile) and name in (condor_files.SETTINGS_FILE, condor_files.PID_NAMESPACES_FILE):
                settings[name] = condor_files.assignments([text or ""])
    return Managed(
        roles=tuple(role for role, edits in ledger.edits.items() if edits),
        drifted=tuple(dict.fromkeys(drifted)),
        settings=settings,
        halted=ledger.rollout.halted,
        holds=tuple(_holds(ledger, {role for role, _, _ in drifted}, files)),
        command_version=_command_version(files),
        own_repairs=read_own_repairs(files),
    )


def read_managed(system: System) -> Managed:
    return system.deadline.call("the ledger", lambda: _read(system.ledger_file, system.files))
