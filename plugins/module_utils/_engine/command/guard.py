"""The service roost-guard: what cannot wait for the timer. While no job ends, it only looks at two files' times."""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from ..base import names
from ..base.errors import RoostError, UnreadableError
from ..base.stored import LEDGER
from ..base.text import as_json
from ..harden.gates.closing import ROLE
from ..harden.run import RunOptions, run_role
from ..model.node import Config, Process
from ..model.policy import Policy
from ..observe.observer import Observer
from ..observe.survey import survey
from ..rollout.self_closing import close_if_harmed, is_judged_by_jobs
from ..system import clock
from ..system.clients import System
from ..system.condor import Condor
from ..system.files import Files
from ..system.streams import write_error
from ..watch.options import WatchOptions
from ..watch.quarantine import Quarantine

_ROUND = 2
_AFTER_AN_ERROR = 10
_BETWEEN_LOOKS, _WITHOUT_STARTD = 1800, 120
_REST_AFTER_SOAK_LOOK = 3
"""Times what that look took."""


class _Sight(NamedTuple):
    condor: Condor
    config: Config
    startds: list[Process]
    taken_at: float


def _say(message: str) -> None:
    """To the journal."""
    write_error(f"{as_json(message)}\n")


def _stamp(files: Files, path: str) -> tuple[float, int] | None:
    try:
        status = files.status(path)
    except FileNotFoundError:
        return None
    return status.st_mtime, status.st_size


class Guard:
    def __init__(self, system: System, options: WatchOptions) -> None:
        self._system = system
        self._quarantine = Quarantine(system) if options.quarantine else None
        self._sight: _Sight | None = None
        self._stamps: dict[str, tuple[float, int] | None] = {}
        self._is_soaking = self._has_unjudged_jobs = False
        self._next_soak_look = 0.0

    def _has_changed(self, path: str) -> bool:
        stamp = _stamp(self._system.files, path)
        has_changed = path not in self._stamps or self._stamps[path] != stamp
        self._stamps[path] = stamp
        return has_changed

    def _is_current(self, sight: _Sight) -> bool:
        age = clock.monotonic() - sight.taken_at
        has_startd = any(self._system.proc.is_alive(startd) for startd in sight.startds)
        return age < (_BETWEEN_LOOKS if has_startd else _WITHOUT_STARTD)

    def _look(self) -> _Sight:
        """The last sight stays if the files do not parse any more. That is one way to become a black hole."""
        if self._sight and self._is_current(self._sight):
            return self._sight
        observer = Observer(self._system, Policy(), asks_startd=False)
        facts = survey(observer, observer.essentials(), for_audit=False)
        startds = [startd.process for startd in facts.ownership.running(names.STARTD)]
        if observer.condor and facts.node.config:
            self._sight = _Sight(observer.condor, facts.config, startds, clock.monotonic())
        elif self._sight:
            self._sight = self._sight._replace(startds=startds, taken_at=clock.monotonic())
        else:
            raise UnreadableError("HTCondor's configuration cannot be read")
        return self._sight

    def _keep_quarantine(self, quarantine: Quarantine, sight: _Sight, history_has_grown: bool) -> None:
        made = quarantine.keep(sight.condor, sight.config, sight.startds, history_has_grown)
        for account, move in made.items():
            _say(f"quarantine: {move.step} {account}: {move.case.reason}")
        if made:
            self._system.systemd.start_soon(names.WATCH_SERVICE)

    def _judge_soak(self) -> None:
        began = clock.monotonic()
        if not self._has_unjudged_jobs or began < self._next_soak_look:
            return
        _, harm = run_role(self._system, ROLE, Policy(), RunOptions(), close_if_harmed)
        self._has_unjudged_jobs = False
        self._next_soak_look = clock.monotonic() + _REST_AFTER_SOAK_LOOK * (clock.monotonic() - began)
        if harm:
            _say(f"soak: closed to new jobs: {harm}")

    def make_round(self) -> None:
        self._system.deadline.restart()
        if self._has_changed(LEDGER):
            self._is_soaking = is_judged_by_jobs(self._system.ledger_file.load().rollout)
        if not self._is_soaking and not self._quarantine:
            return
        sight = self._look()
        history = sight.config.get("STARTD_HISTORY").value
        history_has_grown = bool(history) and self._has_changed(history)
        self._has_unjudged_jobs = self._has_unjudged_jobs or history_has_grown
        if self._quarantine:
            self._keep_quarantine(self._quarantine, sight, history_has_grown)
        if self._is_soaking:
            self._judge_soak()

    def serve(self) -> NoReturn:
        complaint = ""
        while True:
            try:
                self.make_round()
            except (RoostError, OSError) as error:
                if str(error) != complaint:
                    _say(str(error))
                complaint = str(error)
                self._stamps.clear()
                clock.sleep(_AFTER_AN_ERROR)
            clock.sleep(_ROUND)
