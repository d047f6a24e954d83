"""What a report is to be made from, beside its hosts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .._model.playbooks import Playbook, playbook_named
from .._pool.schedds import PoolHistory
from .._report.collector import BothLists
from .._report.lost import Reach
from .._report.waivers import Waiver
from .._rollout.progress import Progress


class HistoryOptions(NamedTuple):
    prune_age: float | None = None
    csv_period: str = "week"
    inventory: Sequence[str] = ()
    """The run's sources, for the commands on the page."""


@dataclass(frozen=True)
class Request:
    playbook: str
    folder: Path
    check_mode: bool = False
    waivers: Sequence[Waiver] = ()
    compare_with: Path | None = None
    lists: BothLists | None = None
    reach: Reach | None = None
    schedds: PoolHistory | None = None
    progress: Progress | None = None
    history: HistoryOptions = field(default_factory=HistoryOptions)
    merged: Sequence[Path] = ()
    """The reports that its hosts come from, oldest first."""
    repeated_options: Sequence[str] = ()
    """Those of the command line that the commands in the summary need too."""
    is_verbose: bool = False

    @property
    def description(self) -> Playbook:
        return playbook_named(self.playbook)
