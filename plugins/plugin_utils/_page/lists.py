"""Lists of nodes and of rows, in the page's forms."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence

from .._base.hostlist import short_form
from .._base.times import DAY
from .._history.database import rows, value_of
from . import caps
from .shape import Listing, Nodes


class NodeIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._index = {name: index for index, name in enumerate(names)}

    def nodes(self, names: Iterable[str]) -> Nodes:
        distinct = set(names)
        ranges: list[list[int]] = []
        for index in sorted(self._index[name] for name in distinct if name in self._index):
            if ranges and ranges[-1][1] == index - 1:
                ranges[-1][1] = index
            else:
                ranges.append([index, index])
        return {"count": len(distinct), "short": short_form(distinct), "ranges": ranges}


def newest_first(now: int) -> str:
    """What a wrong clock has dated in the future comes last."""
    return f"ORDER BY time > {now + DAY}, time DESC"


def newest(database: sqlite3.Connection, table: str, columns: str, now: int) -> Listing:
    query = f"SELECT {columns} FROM {table} {newest_first(now)}, rowid DESC LIMIT {caps.MOST_ROWS}"
    return {"total": value_of(database, f"SELECT count(*) FROM {table}"), "rows": rows(database, query)}
