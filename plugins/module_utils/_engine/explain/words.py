"""Exits as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.results import JobExit, LogReach


def exit_lines(one: JobExit) -> Iterator[str]:
    yield f"{one['cause']}: {one['summary']}"
    yield from (f"    {line}" for line in one["evidence"])
    yield f"  {one['advice']}"


def reach_lines(sources: Sequence[LogReach]) -> Iterator[str]:
    yield from (f"{one['source']} reaches back to {one['since']}" for one in sources if one["since"])
    missing = [one["source"] for one in sources if not one["since"]]
    if missing:
        yield f"there is no {', no '.join(missing)}"
