"""Measuring and showing."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most

    def __str__(self) -> str:
        target = "" if self.at_most is None else f"  target {self.at_most:g}: {'MISSED' if self.missed else 'met'}"
        return f"  {self.what:<62}{self.value:>10.2f} {self.unit:<3}{target}"


Figures = Iterator[Figure]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*works: Callable[[], object], runs: int) -> list[float]:
    """The works take turns, so that a slow spell of the machine hits them all. One run of each warms up."""
    rounds = [[seconds(work) for work in works] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
