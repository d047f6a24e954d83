"""Where the tasks of one run meet. Ansible forks for each task and host, so they share a private folder.

Every task prints some lines. So while all the hosts with errands fit into Ansible's forks, they stay in one task as a
crew: whoever finds a pass complete plans the next. They leave when the playbook or another host is needed.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import pickle
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import quote

from ...module_utils._engine.rollout.claim import Claimant
from .._base.staged import staging
from .errands import Errand, Host, Reply, carry_out
from .passes import Pass, Rollout

_TICK = 0.1
_TO_JOIN = 60
"""Seconds for which a crew waits for a host whose task has not begun, or has died."""
Show = Callable[[Pass], None]


class Sheet(NamedTuple):
    """The errands of one pass."""

    number: int
    claimant: Claimant
    errands: Mapping[str, Errand]
    crew: Collection[str] = ()


class Desk:
    def __init__(self, folder: Path, show: Show) -> None:
        self.folder = folder
        self._show = show
        self._playbook = os.getppid()

    @classmethod
    def create(cls, parent: str, show: Show) -> Desk:
        return cls(Path(tempfile.mkdtemp(prefix="rollout-", dir=parent)), show)

    def _write(self, name: str, value: object) -> None:
        """Only this run reads these files, and only its user can write them."""
        with staging(self.folder / name) as staged:
            staged.write_bytes(pickle.dumps(value))
            staged.replace(self.folder / name)

    def _read(self, name: str) -> object:
        return pickle.loads((self.folder / name).read_bytes())

    def rollout(self) -> Rollout:
        return cast(Rollout, self._read("rollout"))

    def sheet(self) -> Sheet:
        return cast(Sheet, self._read("sheet"))

    def _reply_file(self, host: str) -> str:
        return f"reply-{quote(host, safe='')}"

    def _replies(self, hosts: Collection[str]) -> dict[str, Reply]:
        replies = {}
        for host in hosts:
            with contextlib.suppress(FileNotFoundError):
                replies[host] = cast(Reply, self._read(self._reply_file(host)))
        return replies

    def _is_abandoned(self) -> bool:
        """A fork can outlive a playbook that was killed."""
        return os.getppid() != self._playbook

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._is_abandoned():
            time.sleep(max(0, min(1, until - time.monotonic())))

    def _plan(self, rollout: Rollout, replies: Mapping[str, Reply], dropped: Collection[str] = ()) -> None:
        planned = rollout.next_pass(replies, time.monotonic(), dropped)
        self._write("rollout", rollout)
        for host in replies:
            (self.folder / self._reply_file(host)).unlink(missing_ok=True)
        self._show(planned)
        self._sleep(planned.wait)

    def hand_out(self, rollout: Rollout, forks: int) -> list[str]:
        """Returns the hosts that have to run the task."""
        everyone = [host for host in rollout.known.nodes if host not in rollout.known.dropped]
        hosts = everyone if len(everyone) <= forks else list(rollout.errands)
        crew = hosts if len(hosts) <= forks else []
        self._write("rollout", rollout)
        self._write("sheet", Sheet(rollout.number, rollout.claimant, rollout.errands, crew))
        return hosts

    def collect(self, rollout: Rollout, dropped: Collection[str], why_silent: Callable[[str], str]) -> None:
        """Once the hosts have left their task. A crew may have planned the next pass already."""
        if rollout.number == self.sheet().number:
            replies = self._replies(rollout.errands)
            for host in rollout.errands.keys() - replies.keys():
                replies[host] = Reply(unreadable=why_silent(host), stalled="its task failed")
            self._plan(rollout, replies, dropped)
        while not rollout.errands and not rollout.ending:
            self._plan(rollout, {})

    @contextlib.contextmanager
    def _lock(self, kind: int) -> Iterator[bool]:
        """Hosts share it for their errands. Whoever has it alone knows that none is being carried out."""
        with (self.folder / "lock").open("a+") as file:
            try:
                fcntl.flock(file, kind)
            except BlockingIOError:
                yield False
            else:
                yield True

    def _plan_as_crew(self, sheet: Sheet, replies: Mapping[str, Reply]) -> None:
        if any(reply.followup for reply in replies.values()):
            self._write("sheet", sheet._replace(crew=()))
            return
        # If this fails, the crew breaks up, and the playbook's own task for planning meets the error.
        next_sheet = sheet._replace(crew=())
        try:
            rollout = self.rollout()
            self._plan(rollout, replies)
            next_sheet = next_sheet._replace(errands={})
            if rollout.errands and rollout.errands.keys() <= set(sheet.crew):
                next_sheet = sheet._replace(number=rollout.number, errands=rollout.errands)
        finally:
            self._write("sheet", next_sheet)

    def _meet(self, number: int) -> bool:
        """Waits for the next pass. Says whether the crew goes on."""
        waited = 0.0
        while not self._is_abandoned():
            with self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB) as is_alone:
                sheet = self.sheet()
                if sheet.number > number:
                    return True
                if not sheet.crew:
                    return False
                if is_alone:
                    replies = self._replies(sheet.errands)
                    if len(replies) == len(sheet.errands):
                        self._plan_as_crew(sheet, replies)
                        continue
                    waited += _TICK
                    if waited > _TO_JOIN:
                        self._write("sheet", sheet._replace(crew=()))
            time.sleep(_TICK)
        return False

    def attend(self, name: str, host: Host) -> list[Reply]:
        """One host's task. Returns its replies, of which only the last can ask for a followup."""
        replies = []
        while not self._is_abandoned():
            sheet = self.sheet()
            if name in sheet.errands:
                with self._lock(fcntl.LOCK_SH):
                    replies.append(carry_out(sheet.errands[name], sheet.claimant, host))
                    self._write(self._reply_file(name), replies[-1])
            if name not in sheet.crew or not self._meet(sheet.number):
                break
        return replies
