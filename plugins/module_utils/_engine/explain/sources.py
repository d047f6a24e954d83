"""Finds the logs: a node's own, or those in a folder that was copied from one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import basename

from ..base.errors import OptionError
from ..base.stored import REPAIRS
from ..system.files import Files

_ROTATION = re.compile(r"(\.old|\.[0-9]{8}T[0-9]{6}|-[0-9]{8})?(\.[0-9]{1,3})?(\.(gz|bz2|xz|zst))?$")
_SYSTEM_LOGS = ("messages", "kern.log", "syslog")
_DEEPEST = 3
_OF_OTHER_DAEMONS = re.compile(r"(?!(Event|Job|User)Log)[A-Z]\w+Log(\..*)?|\..*|.*_history")
_KINDS = (
    ("starter", re.compile(r"StarterLog.*")),
    ("startd", re.compile(r"StartLog")),
    ("shadow", re.compile(r"ShadowLog")),
    ("history", re.compile(r"startd_history")),
    ("audit", re.compile(r"audit\.log")),
    ("system", re.compile(r"messages|kern\.log|syslog|(journal|dmesg)(\.txt|\.log)?")),
    ("repairs", re.compile(re.escape(basename(REPAIRS)))),
)


@dataclass
class Sources:
    starter: dict[str, list[str]] = field(default_factory=dict)
    """By the path of each StarterLog, its files."""
    others: dict[str, list[str]] = field(default_factory=dict)
    """By kind: startd, shadow, history, audit, system or repairs."""
    excerpts: list[str] = field(default_factory=list)
    """Files of any other name. They may hold lines of any log, and small ones may have been through a mail."""
    unreadable: list[str] = field(default_factory=list)
    """What has a log's name, and is no file."""
    journal: bool = False
    unit: str | None = None
    day_first: bool = False
    """DEBUG_TIME_FORMAT puts the day where HTCondor's own format has the month."""

    def add(self, files: Files, kind: str, path: str) -> None:
        if not files.is_file(path):
            self.unreadable.append(path)
        elif kind == "starter":
            self.starter.setdefault(unrotated(path), []).append(path)
        else:
            self.others.setdefault(kind, []).append(path)


def unrotated(path: str) -> str:
    return _ROTATION.sub("", path, count=1)


def _files_like(files: Files, path: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    return (f"{folder}/{other}" for other in files.names_in(folder) if other.startswith(name))


def _rotations(files: Files, paths: Iterable[str]) -> Iterator[str]:
    return (found for path in paths for found in _files_like(files, path) if unrotated(found) == path)


def on_node(files: Files, audit_log: str, starter_log: str, startd_log: str, history: str) -> Sources:
    sources = Sources(journal=files.is_folder("/run/systemd/system"))
    for path in _files_like(files, starter_log):
        sources.add(files, "starter", path)
    system = [f"/var/log/{name}" for name in _SYSTEM_LOGS]
    wanted = {"startd": [startd_log], "history": [history] if history else [], "system": system}
    for kind, paths in {**wanted, "audit": [audit_log], "repairs": [REPAIRS]}.items():
        for path in _rotations(files, paths):
            sources.add(files, kind, path)
    return sources


def _walk(files: Files, folder: str, depth: int = 0) -> Iterator[str]:
    for path in (posixpath.join(folder, name) for name in files.names_in(folder)):
        if not files.is_folder(path):
            yield path
        elif not files.is_link(path) and depth < _DEEPEST:
            yield from _walk(files, path, depth + 1)


def in_folder(files: Files, given: str) -> Sources:
    """A folder, or one file. Nothing of this machine's own is joined to them."""
    if not files.is_folder(given) and not files.is_file(given):
        raise OptionError(f"log_dir: {given} is neither a folder nor a file")
    sources = Sources()
    for path in _walk(files, given) if files.is_folder(given) else [given]:
        name = unrotated(basename(path))
        kind = next((kind for kind, pattern in _KINDS if pattern.fullmatch(name)), None)
        if kind:
            sources.add(files, kind, path)
        elif files.is_file(path) and (path == given or not _OF_OTHER_DAEMONS.fullmatch(name)):
            sources.excerpts.append(path)
    return sources
