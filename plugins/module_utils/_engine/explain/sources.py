"""Finds the logs: a node's own, or those in a folder that was copied from one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import basename
from typing import Literal

from ..base.errors import OptionError, UnreadableError
from ..base.stored import REPAIRS, SIGNALS
from ..system.files import Files
from .copies import check_copy
from .logfile import LogFile

LogKind = Literal["starter", "startd", "shadow", "history", "audit", "system", "repairs", "signals"]

_ROTATION = re.compile(r"(\.old|\.[0-9]{8}T[0-9]{6}|-[0-9]{8})?(\.[0-9]{1,3})?(\.(gz|bz2|xz|zst))?$")
_SYSTEM_LOGS = ("messages", "kern.log", "syslog")
_DEEPEST = 3
_OF_OTHER_DAEMONS = re.compile(r"(?!(Event|Job|User)Log)[A-Z]\w+Log(\..*)?|\..*|.*_history")
_KINDS: tuple[tuple[LogKind, re.Pattern[str]], ...] = (
    ("starter", re.compile(r"StarterLog.*")),
    ("startd", re.compile(r"StartLog")),
    ("shadow", re.compile(r"ShadowLog")),
    ("history", re.compile(r"startd_history")),
    ("audit", re.compile(r"audit\.log")),
    ("system", re.compile(r"messages|kern\.log|syslog|(journal|dmesg)(\.txt|\.log)?")),
    ("repairs", re.compile(re.escape(basename(REPAIRS)))),
    ("signals", re.compile(re.escape(basename(SIGNALS)))),
)


@dataclass
class Sources:
    starter: dict[str, list[str]] = field(default_factory=dict)
    """By the path of each StarterLog, its files."""
    others: dict[LogKind, list[str]] = field(default_factory=dict)
    excerpts: list[str] = field(default_factory=list)
    """Files of any other name. They may hold lines of any log, and small ones may have been through a mail."""
    problems: list[str] = field(default_factory=list)
    """A message for each file that is left out, wholly or in part."""
    journal: bool = False
    unit: str | None = None
    day_first: bool = False
    """DEBUG_TIME_FORMAT puts the day where HTCondor's own format has the month."""

    def add(self, files: Files, kind: LogKind, path: str) -> None:
        if not files.is_file(path):
            self.problems.append(f"{path} is not a file that can be read")
        elif kind == "starter":
            self.starter.setdefault(unrotated(path), []).append(path)
        else:
            self.others.setdefault(kind, []).append(path)


def unrotated(path: str) -> str:
    return _ROTATION.sub("", path, count=1)


def _files_like(files: Files, path: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    for other in files.names_in(folder):
        if other.startswith(name):
            yield f"{folder}/{other}"


def on_node(files: Files, audit_log: str, starter_log: str, startd_log: str, history: str) -> Sources:
    sources = Sources(journal=files.is_folder("/run/systemd/system"))

    def add_with_rotations(kind: LogKind, log: str) -> None:
        for path in _files_like(files, log):
            if unrotated(path) == log:
                sources.add(files, kind, path)

    for path in _files_like(files, starter_log):
        sources.add(files, "starter", path)
    add_with_rotations("startd", startd_log)
    if history:
        add_with_rotations("history", history)
    for name in _SYSTEM_LOGS:
        add_with_rotations("system", f"/var/log/{name}")
    add_with_rotations("audit", audit_log)
    add_with_rotations("repairs", REPAIRS)
    add_with_rotations("signals", SIGNALS)
    return sources


def _walk(files: Files, folder: str, depth: int = 0) -> Iterator[str]:
    for name in files.names_in(folder):
        path = posixpath.join(folder, name)
        if not files.is_folder(path):
            yield path
        elif not files.is_link(path) and depth < _DEEPEST:
            yield from _walk(files, path, depth + 1)


def _kind_of(name: str) -> LogKind | None:
    for kind, pattern in _KINDS:
        if pattern.fullmatch(name):
            return kind
    return None


def _is_readable(sources: Sources, files: Files, path: str, has_logs_name: bool) -> bool:
    try:
        check = check_copy(LogFile.at(files, path, faults=[]), has_logs_name)
    except (OSError, UnreadableError):  # Its reader meets the same error, and reports it.
        return True
    for problem in check.problems:
        sources.problems.append(f"{path} {problem}")
    return check.is_readable


def _add_copy(sources: Sources, files: Files, path: str, kind: LogKind | None) -> None:
    is_file = files.is_file(path)
    if is_file and not _is_readable(sources, files, path, has_logs_name=kind is not None):
        return
    if kind:
        sources.add(files, kind, path)
    elif is_file:
        sources.excerpts.append(path)


def in_folder(files: Files, given: str) -> Sources:
    """A folder, or one file. Nothing of this machine's own is joined to them."""
    if files.is_folder(given):
        paths = list(_walk(files, given))
    elif files.is_file(given):
        paths = [given]
    else:
        raise OptionError(f"log_dir: {given} is neither a folder nor a file")
    sources = Sources()
    for path in paths:
        name = unrotated(basename(path))
        kind = _kind_of(name)
        if kind or path == given or not _OF_OTHER_DAEMONS.fullmatch(name):
            _add_copy(sources, files, path, kind)
    return sources
