"""Finds the logs: a node's own, or those in a folder that was copied from one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import basename

from ..base.errors import RoostError
from ..base.stored import REPAIRS
from ..system.files import Files

_ROTATION = re.compile(r"(\.old|\.[0-9]{8}T[0-9]{6}|-[0-9]{8})?(\.[0-9]{1,3})?(\.(gz|bz2|xz|zst))?$")
_SYSTEM_LOGS = ("messages", "kern.log", "syslog")
_DEEPEST = 3
_LARGEST_EXCERPT = 1 << 20
_KINDS = (
    ("starter", re.compile(r"StarterLog.*")),
    ("startd", re.compile(r"StartLog")),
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
    """By kind: startd, history, audit, system or repairs."""
    excerpts: list[str] = field(default_factory=list)
    """Small files that may hold lines of any log, quoted and wrapped by a mail program."""
    journal: bool = False

    def add(self, kind: str, path: str) -> None:
        if kind == "starter":
            self.starter.setdefault(unrotated(path), []).append(path)
        else:
            self.others.setdefault(kind, []).append(path)


def unrotated(path: str) -> str:
    return _ROTATION.sub("", path, count=1)


def _files_like(files: Files, path: str) -> Iterator[str]:
    folder, name = posixpath.split(path)
    paths = (f"{folder}/{other}" for other in files.names_in(folder) if other.startswith(name))
    return filter(files.is_file, paths)


def _rotations(files: Files, paths: Iterable[str]) -> Iterator[str]:
    return (found for path in paths for found in _files_like(files, path) if unrotated(found) == path)


def on_node(files: Files, audit_log: str, starter_log: str, startd_log: str, history: str) -> Sources:
    sources = Sources(journal=files.is_folder("/run/systemd/system"))
    for path in _files_like(files, starter_log):
        sources.add("starter", path)
    system = [f"/var/log/{name}" for name in _SYSTEM_LOGS]
    wanted = {"startd": [startd_log], "history": [history] if history else [], "system": system}
    for kind, paths in {**wanted, "audit": [audit_log], "repairs": [REPAIRS]}.items():
        for path in _rotations(files, paths):
            sources.add(kind, path)
    return sources


def _walk(files: Files, folder: str, depth: int = 0) -> Iterator[str]:
    for path in (posixpath.join(folder, name) for name in files.names_in(folder)):
        if files.is_file(path):
            yield path
        elif files.is_folder(path) and not files.is_link(path) and depth < _DEEPEST:
            yield from _walk(files, path, depth + 1)


def in_folder(files: Files, given: str) -> Sources:
    """A folder, or one file. Nothing of this machine's own is joined to them."""
    if not files.is_folder(given) and not files.is_file(given):
        raise RoostError(f"log_dir: {given} is neither a folder nor a file")
    sources = Sources()
    for path in _walk(files, given) if files.is_folder(given) else [given]:
        name = unrotated(basename(path))
        kind = next((kind for kind, pattern in _KINDS if pattern.fullmatch(name)), None)
        if kind or (path == given and files.status(path).st_size > _LARGEST_EXCERPT):
            sources.add(kind or "starter", path)
        elif files.status(path).st_size <= _LARGEST_EXCERPT and not re.fullmatch(r"[A-Z]\w+Log", name):
            sources.excerpts.append(path)
    return sources
