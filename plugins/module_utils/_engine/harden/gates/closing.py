"""The gate for closing a node to new jobs without evicting any, and for opening it again."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...base.errors import RefusedError, RoostError, UnreadableError
from ...base.secrets import quoted_command, quoted_output
from ...model import condor_files
from ...model.edits import Edit, OwnFile
from ...model.startd_settings import EVERYTHING, START, WITHIN_LIMITS, StartdSettings, eviction_reach
from ...system import clock
from ...system.startd import Slot, Startd
from ..run import RoleRun
from .reconfigure import attributes_of, check_files, reconfigure, startds_of

ROLE = "rollout"
_READ_BACK_SECONDS = 20
_SPELLING = {WITHIN_LIMITS: "WithinResourceLimits", START: START}
_OWN_COMMANDS = "Give the rollout the site's own commands to close, to open and to ask."


class SiteCommands(NamedTuple):
    close: str
    open: str
    is_closed: str
    """Exits with 0 if the node is closed and with 1 if it is open."""


def closing_settings(slots: Sequence[Slot], stored: StartdSettings) -> dict[str, str]:
    """For each slot, a clause of its Requirements on which no running job depends. START is the last choice."""
    reached = eviction_reach(stored, attributes_of(slots))
    settings = {}
    for slot in slots:
        safe = [name for name in _SPELLING if name in slot.clauses and reached.isdisjoint((name, EVERYTHING))]
        if not safe and not slot.takes_no_job:
            cause = f"closing {slot.name} could evict or suspend jobs: the site's policy uses all that can close it"
            raise RefusedError(cause, _OWN_COMMANDS)
        for clause in safe[:1]:
            settings[f"STARTD.{_SPELLING[clause]}"] = "false"
            settings.update((name, "false") for name in stored if re.fullmatch(f"SLOT_TYPE_[0-9]+_{clause}", name))
    return settings


class ClosingGate:
    def __init__(self, run: RoleRun, commands: SiteCommands | None) -> None:
        self._run = run
        self._commands = commands

    def _startds(self) -> list[Startd]:
        self._run.system.deadline.restart()
        startds = startds_of(self._run)
        if not startds:
            raise UnreadableError("no startd is running")
        return startds

    def slots(self) -> list[Slot]:
        """As the running startd has them. A site's file can override ours, and Puppet can remove it."""
        return [slot for startd in self._startds() for slot in startd.slots()]

    def _site(self, command: str, accepted: tuple[int, ...] = (0,)) -> int:
        self._run.system.deadline.restart()
        done = self._run.system.deadline.command("/bin/sh", "-c", command, share=0.5)
        if done.status not in accepted:
            raise RoostError(f"the site's command ({quoted_command(command)}) failed: {quoted_output(done.complaint)}")
        return done.status

    def is_closed(self) -> bool:
        if self._commands:
            return self._site(self._commands.is_closed, (0, 1)) == 0
        return all(slot.takes_no_job for slot in self.slots())

    def startd_disagrees(self) -> bool:
        """With the site's word that the node is closed. A cron job's attribute can take minutes to get there."""
        return bool(self._commands) and not all(one.shows_all_false("Requirements") for one in self._startds())

    def closed_by_another(self, closed_by_us: bool) -> str | None:
        """A restart would undo a drain or a condor_off."""
        if not startds_of(self._run):
            return "its startd is not running"
        if closed_by_us and self._commands:  # The site's own way of closing may be a drain.
            return None
        if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):
            return "someone else is draining it"
        if closed_by_us:
            return None
        says_no = not self._commands and all(startd.shows_all_false("Start") for startd in self._startds())
        return "someone else has closed it" if says_no or self.is_closed() else None

    def plan_closing(self) -> list[Edit]:
        """Refuses where no way is safe. The site's command may reconfigure, so the files are checked for it too."""
        check_files(self._run)
        if self._commands:
            return []
        settings = {}
        for startd in self._startds():
            settings.update(closing_settings(startd.slots(), startd.stored()))
        path = f"{condor_files.folder_of(self._run.facts.config)}/{condor_files.CLOSED_FILE}"
        return [OwnFile(path, condor_files.render(settings))]

    def _switch(self, edits: Sequence[Edit]) -> None:
        """The file and the startd stay in step: what the startd must not read is taken back."""
        run = self._run
        earlier = run.workspace.recorded(ROLE)
        run.workspace.apply(run.workspace.plan(ROLE, edits))
        try:
            reconfigure(run)
        except RefusedError:
            run.workspace.apply(run.workspace.plan(ROLE, earlier))
            raise

    def close(self) -> None:
        edits = self.plan_closing()
        if self._commands:
            self._site(self._commands.close)
        else:
            self._switch(edits)
        if not clock.wait_for(self.is_closed, _READ_BACK_SECONDS):
            raise RefusedError(
                "the startd still takes jobs after closing: a setting of the site's overrides ours", _OWN_COMMANDS
            )

    def open(self) -> None:
        """Takes back our own closing and no more."""
        run = self._run
        check_files(run)
        if self._commands and not run.workspace.recorded(ROLE) and not run.check_mode:
            self._site(self._commands.open)
        self._switch([])
