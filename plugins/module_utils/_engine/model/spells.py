"""Where a node's trouble may have begun. Nobody says when, so several starts are tried."""

from __future__ import annotations

from collections.abc import Sequence

from .node import EndedRun
from .startd_history import failure_of

MANY_FAILURES = 5
BASELINE_RUNS = 200
"""Of each account. Rates drift, so a longer past would make the judge surer than it should be."""


def starts_of_spells(runs: Sequence[EndedRun]) -> list[int]:
    """The last failures in a row, and ever longer spells. At least one of the runs has failed."""
    failures = [index for index, run in enumerate(runs) if failure_of(run)]
    in_a_row = len(runs)
    while in_a_row > 0 and failure_of(runs[in_a_row - 1]):
        in_a_row -= 1
    starts = {failures[0], in_a_row}
    count = MANY_FAILURES
    while count < len(failures):
        starts.add(failures[-count])
        count *= 2
    return sorted(starts)
