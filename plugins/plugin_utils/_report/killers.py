"""Adds up, over the nodes, who has killed jobs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.model.results import Killer
from .._base.hostlist import fold

_MOST_LINES = 12


@dataclass
class PoolKiller:
    killer: str
    hosts: set[str] = field(default_factory=set)
    jobs_by_remedy: Counter[str] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return sum(self.jobs_by_remedy.values())

    @property
    def remedy(self) -> str:
        return max(sorted(self.jobs_by_remedy), key=self.jobs_by_remedy.__getitem__)


class Killers:
    def __init__(self) -> None:
        self._by_name: dict[str, PoolKiller] = {}

    def add(self, host: str, killers: Iterable[Killer]) -> None:
        for one in killers:
            total = self._by_name.setdefault(one["killer"], PoolKiller(one["killer"]))
            total.hosts.add(host)
            total.jobs_by_remedy[one["remedy"]] += one["count"]

    def worst_first(self) -> list[PoolKiller]:
        return sorted(self._by_name.values(), key=lambda one: (-one.count, one.killer))

    def lines(self) -> Iterator[str]:
        killers = self.worst_first()
        for one in killers[:_MOST_LINES]:
            verb = "was" if one.count == 1 else "were"
            jobs = f"{counted(one.count, 'job')} on {counted(len(one.hosts), 'node')}"
            yield f"  {jobs} {verb} killed by {one.killer}: {fold(one.hosts)}"
            yield f"    {one.remedy}"
        if len(killers) > _MOST_LINES:
            yield f"  and {len(killers) - _MOST_LINES:,} more in the report"
