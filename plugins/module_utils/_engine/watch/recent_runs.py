"""The runs that have ended on this node, kept up to date from the startd's history."""

from __future__ import annotations

from ..model.node import Config, EndedRun
from ..model.spells import BASELINE_RUNS
from ..model.startd_history import attributes_in, latest_of_each_account, run_of
from ..observe.history import excuse_stopped_starts, read_ended_runs
from ..ownership.started_runs import in_order_of_start
from ..system.clients import System
from .history_reader import Bookmark, ads_after, bookmark_at_end

KEPT_SECONDS = 7 * 86400
_FIRST_READ = 16 << 20


class RecentRuns:
    def __init__(self, system: System) -> None:
        self._system = system
        self._bookmark: Bookmark | None = None
        self.runs: list[EndedRun] = []
        """In the order of their starts."""

    def _new_runs(self, config: Config) -> list[EndedRun]:
        system, path = self._system, config.get("STARTD_HISTORY").value
        if self._bookmark is None:
            runs = in_order_of_start(read_ended_runs(system, config, _FIRST_READ), ())
            self._bookmark = bookmark_at_end(system.files, path)
            self.runs = []
            return runs
        texts, self._bookmark = ads_after(system.files, path, self._bookmark)
        ads = [attributes_in(b"\n" + text) for text in texts]
        runs = [run_of(ad) for ad in ads if "CompletionDate" in ad]
        return list(excuse_stopped_starts(system, config.get("STARTER_LOG").value, runs))

    def read_on(self, config: Config, now: float) -> list[EndedRun]:
        """Returns the new ones."""
        new = [run for run in self._new_runs(config) if not run.tells_nothing]
        kept = [run for run in (*self.runs, *new) if run.began > now - KEPT_SECONDS]
        self.runs = latest_of_each_account(sorted(kept, key=lambda run: run.began), 2 * BASELINE_RUNS)
        return new
