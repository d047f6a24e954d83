"""Finds the logs: a node's own, or those in a folder that was copied from one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..errors import RoostError
from ..observe.auditd import audit_log_path
from ..observe.files import list_folder
from ..repair.record import FILE as REPAIR_RECORD
from ..state import HOME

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
    ("repairs", re.compile(re.escape(REPAIR_RECORD))),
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


def _files_like(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    paths = (f"{folder}/{other}" for other in list_folder(folder) if other.startswith(name))
    return filter(os.path.isfile, paths)


def _rotations(paths: Iterable[str]) -> Iterator[str]:
    return (found for path in paths for found in _files_like(path) if unrotated(found) == path)


def on_node(starter_log: str, startd_log: str, history: str) -> Sources:
    sources = Sources(journal=os.path.isdir("/run/systemd/system"))
    for path in _files_like(starter_log):
        sources.add("starter", path)
    system = [f"/var/log/{name}" for name in _SYSTEM_LOGS]
    wanted = {
        "startd": [startd_log],
        "history": [history] if history else [],
        "system": system,
        "audit": [audit_log_path()],
    }
    for kind, paths in {**wanted, "repairs": [f"{HOME}/{REPAIR_RECORD}"]}.items():
        for path in _rotations(paths):
            sources.add(kind, path)
    return sources


def _walk(folder: str, depth: int = 0) -> Iterator[str]:
    for path in (os.path.join(folder, name) for name in sorted(os.listdir(folder))):
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path) and not os.path.islink(path) and depth < _DEEPEST:
            yield from _walk(path, depth + 1)


def in_folder(given: str) -> Sources:
    """A folder, or one file. Nothing of this machine's own is joined to them."""
    if not os.path.isdir(given) and not os.path.isfile(given):
        raise RoostError(f"log_dir: {given} is neither a folder nor a file")
    sources = Sources()
    for path in _walk(given) if os.path.isdir(given) else [given]:
        name = unrotated(os.path.basename(path))
        kind = next((kind for kind, pattern in _KINDS if pattern.fullmatch(name)), None)
        if kind or (path == given and os.path.getsize(path) > _LARGEST_EXCERPT):
            sources.add(kind or "starter", path)
        elif os.path.getsize(path) <= _LARGEST_EXCERPT and not re.fullmatch(r"[A-Z]\w+Log", name):
            sources.excerpts.append(path)
    return sources
