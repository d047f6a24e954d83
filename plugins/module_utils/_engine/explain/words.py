"""Exits as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.results import JobExit, LogReach


def exit_lines(one: JobExit) -> Iterator[str]:
    yield f"{one['cause']}: {one['summary']}"
    for line in one["evidence"]:
        yield f"    {line}"
    yield f"  {one['advice']}"


def reach_lines(sources: Sequence[LogReach]) -> Iterator[str]:
    missing = []
    for one in sources:
        if one["since"]:
            yield f"{one['source']} reaches back to {one['since']}"
        else:
            missing.append(one["source"])
    if missing:
        yield f"there is no {', no '.join(missing)}"
