"""Closing a node to new jobs without evicting any, and asking whether it is closed."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import condor_files, names
from ..edits import OwnFile
from ..errors import RoostError, UnreadableError
from ..harden.reload import reconfigure_startd
from ..harden.session import Session

ROLE = "rollout"
_READ_BACK_SECONDS = 20


class Slot(NamedTuple):
    start: str
    draining: str
    activity: str


@dataclass(frozen=True)
class SiteCommands:
    close: str
    open: str
    is_closed: str
    """Exits with 0 if the node is closed and with 1 if it is open."""

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> SiteCommands | None:
        commands = [options.get(f"{verb}_command") or "" for verb in ("close", "open", "is_closed")]
        if any(commands) and not all(commands):
            raise RoostError("close_command, open_command and is_closed_command go together")
        return cls(*commands) if all(commands) else None


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    until = time.monotonic() + seconds
    while True:
        try:
            if condition():
                return True
        except UnreadableError:
            if time.monotonic() > until:
                raise
        if time.monotonic() > until:
            return False
        time.sleep(0.5)


class Door:
    def __init__(self, session: Session, commands: SiteCommands | None) -> None:
        self._session = session
        self._commands = commands

    def slots(self) -> list[Slot]:
        """As the running startd has them. A site's file can override ours, and Puppet can remove it."""
        session = self._session
        session.deadline.restart()
        address = session.condor.startd_address(session.scene.config)
        table = session.condor.output("condor_status", "-direct", address, "-af:t", "Start", "Draining", "Activity")
        slots = [Slot(*line.split("\t")) for line in table.splitlines() if line.count("\t") == 2]
        if not slots:
            raise UnreadableError("the startd shows no slots")
        return slots

    def _site(self, command: str, accepted: tuple[int, ...] = (0,)) -> int:
        self._session.deadline.restart()
        done = self._session.deadline.command("/bin/sh", "-c", command, share=0.5)
        if done.status not in accepted:
            raise RoostError(f"the site's command ({command}) failed: {done.complaint}")
        return done.status

    def is_closed(self) -> bool:
        if self._commands:
            return self._site(self._commands.is_closed, (0, 1)) == 0
        return all(slot.start == "false" for slot in self.slots())

    def closed_by_another(self, closed_by_us: bool) -> str | None:
        """A restart would undo a drain or a condor_off."""
        if not self._session.scene.ownership.running(names.STARTD):
            return "its startd is not running"
        if closed_by_us and self._commands:  # The site's own way of closing may be a drain.
            return None
        slots = self.slots()
        if any(slot.draining == "true" or slot.activity == "Retiring" for slot in slots):
            return "someone else is draining it"
        return "someone else has closed it" if not closed_by_us and self.is_closed() else None

    def _refuse_eviction(self) -> None:
        for name in ("PREEMPT", "SUSPEND"):
            raw = self._session.condor.command("condor_config_val", "-subsystem", "STARTD", "-raw", name).out
            if re.search(r"\bSTART\b", raw, re.IGNORECASE):
                raise RoostError(
                    f"{name} refers to START, so closing could evict jobs: give the rollout the site's own commands"
                )

    def close(self) -> bool:
        """Says whether the running startd has followed."""
        session = self._session
        if self._commands:
            self._site(self._commands.close)
        else:
            self._refuse_eviction()
            path = os.path.join(condor_files.folder_of(session.scene.config), condor_files.CLOSED_FILE)
            session.apply(session.workspace.plan(ROLE, [OwnFile(path, condor_files.render({"STARTD.START": "false"}))]))
            reconfigure_startd(session)
        return wait_for(self.is_closed, _READ_BACK_SECONDS)

    def open(self) -> None:
        """Takes back our own closing and no more."""
        session = self._session
        if session.workspace.recorded(ROLE):
            session.apply(session.workspace.plan(ROLE, []))
        elif self._commands and not session.check_mode:
            self._site(self._commands.open)
        if not session.check_mode:
            reconfigure_startd(session)
