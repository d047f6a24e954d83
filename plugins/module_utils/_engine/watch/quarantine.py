"""Keeps a node's quarantine: it gathers what the decision needs, and tells the startd what came of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from posixpath import dirname

from ..base.errors import UnreadableError
from ..model import quarantine_ad
from ..model.node import Config, EndedRun, Process, SlotAd
from ..model.quarantine import Jobs, Move, Peers, State, moves
from ..model.startd_history import AT_ONCE, failure_of
from ..system import clock
from ..system.clients import System
from ..system.condor import Condor
from ..system.quarantine_file import load_state, record_moves, save_state
from .hung_jobs import HungJobs
from .peers import ask_peers
from .recent_runs import KEPT_SECONDS, RecentRuns

_PLAIN_NAME = re.compile(r"[\w.@+$-]{1,255}")
"""Any other could stand for several accounts in a list."""
_BETWEEN_RENEWALS = quarantine_ad.LIFETIME / 3
_BETWEEN_QUIET_LOOKS = 30
"""For a running job that passes its first minute, and for the pool's word."""


def _by_account(
    ended: Sequence[EndedRun], busy: Sequence[SlotAd], hung_on: Mapping[str, str], now: float
) -> dict[str, Jobs]:
    """The mounts are by slot."""
    runs: dict[str, list[EndedRun]] = {}
    young: dict[str, list[EndedRun]] = {}
    mounts = {}
    for run in ended:
        runs.setdefault(run.owner, []).append(run)
    for slot in busy:
        run = EndedRun(slot.started, (slot.user or "").partition("@")[0], slot.slot, pid=0)
        runs.setdefault(run.owner, [])
        if slot.slot in hung_on:
            mounts[run.owner] = hung_on[slot.slot]
        elif now - run.began < AT_ONCE:
            young.setdefault(run.owner, []).append(run)
        else:
            runs[run.owner].append(run)
    by_account = {}
    for account, own in runs.items():
        if _PLAIN_NAME.fullmatch(account):
            in_order = sorted(own, key=lambda run: run.began)
            by_account[account] = Jobs(in_order, young.get(account, ()), mounts.get(account))
    return by_account


class Quarantine:
    def __init__(self, system: System) -> None:
        self._system = system
        self._recent = RecentRuns(system)
        self._hung = HungJobs(system)
        self._peers: dict[str, tuple[float, Peers | None]] = {}
        self._has_news = True
        self._judged_at = self._published_at = -float("inf")
        self.state = load_state(system.files)

    def _is_due(self, now: float) -> bool:
        if self._has_news:
            return True
        for case in self.state.cases.values():
            if case.phase == "refused" and not case.hangs and now - case.changed_at >= case.pause:
                return True
        has_open_case = bool(self.state.accounts("refused", "on-trial", "let-through"))
        return has_open_case and clock.monotonic() - self._judged_at >= _BETWEEN_QUIET_LOOKS

    def _peers_of(self, condor: Condor, account: str) -> Peers | None:
        asked_at, peers = self._peers.get(account, (-float("inf"), None))
        if clock.monotonic() - asked_at >= _BETWEEN_QUIET_LOOKS:
            peers = ask_peers(condor, account)
            self._peers[account] = (clock.monotonic(), peers)
        return peers

    def _judge(self, condor: Condor, config: Config) -> dict[str, Move]:
        busy: Sequence[SlotAd] = ()
        with suppress(UnreadableError):  # A startd that is down runs no job, and a pause must still end.
            busy, _ = condor.read_slots(config)
        now = clock.now()
        by_account = _by_account(self._recent.runs, busy, self._hung.mount_by_slot, now)
        self._has_news = False
        self._judged_at = clock.monotonic()
        return moves(self.state.cases, by_account, lambda account: self._peers_of(condor, account), now)

    def _take(self, made: Mapping[str, Move], now: float) -> None:
        """The refusal comes first. A full disk is a common cause of a black hole."""
        cases = {**self.state.cases, **{account: move.case for account, move in made.items()}}
        steps = Counter(self.state.steps) + Counter(move.step for move in made.values())
        kept = {account: case for account, case in cases.items() if now - case.changed_at < KEPT_SECONDS or case.hangs}
        self.state = State(kept, dict(steps))
        self._publish()
        with suppress(OSError):
            save_state(self._system.files, self.state)
            record_moves(self._system.files, made)

    def _publish(self) -> None:
        """The folder is HTCondor's, and is missing until that has started."""
        files = self._system.files
        if files.is_folder(dirname(quarantine_ad.FILE)):
            files.write(quarantine_ad.FILE, quarantine_ad.render(self.state, clock.now()), follows_links=False)
        self._published_at = clock.monotonic()

    def keep(
        self, condor: Condor, config: Config, startds: Sequence[Process], history_has_grown: bool
    ) -> dict[str, Move]:
        """One round. Returns the steps that it has taken, by account."""
        now = clock.now()
        if history_has_grown:
            watched = self.state.accounts("on-trial", "let-through")
            new = self._recent.read_on(config, now)
            if any(failure_of(run) or run.owner in watched for run in new):
                self._has_news = True
        if self._hung.look_again(startds):
            self._has_news = True
        made = {}
        if self._is_due(now):
            made = self._judge(condor, config)
        if made:
            self._take(made, now)
        elif clock.monotonic() - self._published_at >= _BETWEEN_RENEWALS:
            self._publish()
        return made
