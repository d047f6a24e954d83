"""Finds a role's changes by their marks, for a node whose ledger has been lost."""

from __future__ import annotations

import re
from collections.abc import Sequence
from posixpath import basename, dirname

from ..model.condor_files import HEADER
from ..model.edits import Edit, OwnFile, marked_edits
from ..model.unit_settings import UNIT_FOLDER
from ..system.deadline import Deadline
from ..system.files import Files
from .roles.catalog import BY_NAME
from .roles.role import Traces

_CLOSING_FILE = re.compile(r"99-roost-zz-closed([-_].+)?\.conf")


def has_our_name(path: str) -> bool:
    """Of a file that HTCondor or systemd reads."""
    name = basename(path)
    for role in BY_NAME.values():
        if name == role.traces.settings_file:
            return True
        if any(own.startswith(UNIT_FOLDER) and basename(own) == name for own in role.traces.own_files):
            return True
    return _CLOSING_FILE.fullmatch(name) is not None


def _own_paths(files: Files, traces: Traces, config_folders: Sequence[str]) -> list[str]:
    paths: list[str] = []
    for pattern in traces.own_files:
        paths += files.matching(pattern)
    if traces.settings_file:
        paths += [f"{folder}/{traces.settings_file}" for folder in config_folders]
    return [path for path in paths if path not in traces.not_own_files]


def find_traces(files: Files, role: str, config_folders: Sequence[str]) -> list[Edit]:
    """It can block."""
    if role not in BY_NAME:
        return []
    traces = BY_NAME[role].traces
    marks = (HEADER.removeprefix("#"), *traces.marks)
    edits: list[Edit] = []
    for path in _own_paths(files, traces, config_folders):
        text = files.read(path) or ""
        if any(mark in text for mark in marks):
            edits.append(OwnFile(path, text, files.status(path).st_mode & 0o777))
    for path in traces.shared_files:
        edits += marked_edits(path, files.read(path))
    return edits


def has_traces(deadline: Deadline, files: Files) -> bool:
    return deadline.call("our files", lambda: any(find_traces(files, role, ()) for role in BY_NAME))


def folders_made_for(files: Files, edits: Sequence[Edit]) -> list[str]:
    """Those that no package owns, and that hold nothing of the site's."""
    made = []
    for folder in {dirname(edit.path) for edit in edits}:
        is_for_drop_ins = folder.endswith((".service.d", ".target.d", "/logind.conf.d"))
        if folder.endswith("/roost") or (is_for_drop_ins and all("roost" in name for name in files.names_in(folder))):
            made.append(folder)
    return made
