"""Whole commands for a shell, each for the nodes that need it."""

from __future__ import annotations

import hashlib
import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._engine.model.remedies import Fix, commands_of
from .._base.staged import replacing

LIMITS = "limits"
"""In the report's folder, the lists of nodes that are too long for a command line."""
_LONGEST_LIMIT = 80
_KEPT_SECONDS = 30 * 86400


def _short(path: str) -> str:
    if Path(path).is_relative_to(Path.cwd()):
        return str(Path(path).relative_to(Path.cwd()))
    return path


@dataclass(frozen=True)
class Commands:
    folder: Path
    inventory: Sequence[str] = ()
    options: Sequence[str] = ()
    """Those of this run that the next needs too."""
    other_inventories: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """By host, in a merged report. None if its report does not say."""

    def _limit_file(self, hosts: list[str]) -> Path:
        """Its name follows from its content, so a later run never changes what an earlier command is for."""
        text = "".join(f"{host}\n" for host in hosts)
        path = self.folder / LIMITS / hashlib.sha256(text.encode()).hexdigest()[:12]
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(text)
        return path

    def _limit(self, hosts: list[str]) -> str:
        names = ",".join(hosts)
        if len(names) <= _LONGEST_LIMIT:
            return names
        return f"@{_short(str(self._limit_file(hosts)))}"

    def _by_inventory(self, hosts: Collection[str]) -> dict[tuple[str, ...], list[str]]:
        grouped: dict[tuple[str, ...], list[str]] = {}
        for host in sorted(hosts):
            sources = self.other_inventories.get(host, self.inventory)
            if sources is not None:
                grouped.setdefault(tuple(sources), []).append(host)
        return grouped

    def of(self, fix: Fix, hosts: Collection[str]) -> list[str]:
        commands = []
        for playbook, *variables in commands_of(fix):
            for sources, names in self._by_inventory(hosts).items():
                words = ["ansible-playbook"]
                for source in sources:
                    words += ["-i", _short(source)]
                words += [playbook, "--limit", self._limit(names), *self.options, *variables]
                commands.append(shlex.join(words))
        return commands


def remove_old_limit_files(folder: Path) -> None:
    for path in (folder / LIMITS).glob("[0-9a-f]" * 12):
        if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
            path.unlink(missing_ok=True)
