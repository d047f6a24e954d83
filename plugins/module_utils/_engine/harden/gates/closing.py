"""The gate for closing a node to new jobs without evicting any, and for opening it again."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...base.errors import RefusedError, RoostError, UnreadableError
from ...base.secrets import quoted_command, quoted_output
from ...base.text import listed
from ...model import closing_files, condor_files
from ...model.edits import Edit, OwnFile
from ...model.startd_settings import EVERYTHING, START, WITHIN_LIMITS, StartdSettings, eviction_reach
from ...rules.base import Hit
from ...rules.unaudited import ledger_lost
from ...system import clock
from ...system.startd import Slot, Startd
from ..run import RoleRun
from ..shared_folder import is_own_folder
from .reconfigure import attributes_of, check_files, reconfigure, startds_of

ROLE = "rollout"
_READ_BACK_SECONDS = 20
_SILENT_SECONDS = 300
_CLAIM_WORKLIFE = "CLAIM_WORKLIFE"
_SPELLING = {WITHIN_LIMITS: "WithinResourceLimits", START: START}
_CLAUSE = re.compile(f"(SLOT_TYPE_[0-9]+_)?({WITHIN_LIMITS}|{START})")
_NOT_RUNNING = "its startd is not running"
_DRAINING = "someone else is draining it"
_OWN_COMMANDS = "Give the rollout the site's own commands to close, to open and to ask."


class SiteCommands(NamedTuple):
    close: str
    open: str
    is_closed: str
    """Exits with 0 if the node is closed and with 1 if it is open."""


def _in_all_forms(name: str, value: str, stored: StartdSettings) -> dict[str, str]:
    """The site's form for a type of slot would win over ours."""
    settings = {f"STARTD.{name}": value}
    for other in stored:
        if re.fullmatch(f"SLOT_TYPE_[0-9]+_{name.upper()}", other):
            settings[other] = value
    return settings


def closing_settings(slots: Sequence[Slot], stored: StartdSettings) -> dict[str, str]:
    """For each slot, a clause of its Requirements on which no running job depends. START is the last choice."""
    reached = eviction_reach(stored, attributes_of(slots))
    settings = {}
    for slot in slots:
        safe = [name for name in _SPELLING if name in slot.clauses and reached.isdisjoint((name, EVERYTHING))]
        if not safe and not slot.takes_no_job:
            cause = f"closing {slot.name} could evict or suspend jobs: the site's policy uses all that can close it"
            raise RefusedError(cause, _OWN_COMMANDS)
        if safe:
            settings.update(_in_all_forms(_SPELLING[safe[0]], "false", stored))
    # Otherwise a schedd sends one more job on each claim, and that job gets a start that the startd refuses.
    if settings and reached.isdisjoint((_CLAIM_WORKLIFE, EVERYTHING)):
        settings.update(_in_all_forms(_CLAIM_WORKLIFE, "0", stored))
    return settings


def _clauses_of(settings: StartdSettings) -> StartdSettings:
    return {name: setting for name, setting in settings.items() if _CLAUSE.fullmatch(name.rpartition(".")[2])}


def _has_stale_closing(startd: Startd) -> bool:
    ours = {name for name, setting in startd.running().items() if closing_files.is_one(setting.source)}
    return bool(ours) and not ours <= startd.in_files().keys()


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
        slots = []
        for startd in self._startds():
            slots += startd.slots()
        return slots

    def _site(self, command: str, accepted: tuple[int, ...] = (0,)) -> int:
        self._run.system.deadline.restart()
        done = self._run.system.deadline.command("/bin/sh", "-c", command, share=0.5)
        if done.status not in accepted:
            raise RoostError(f"the site's command ({quoted_command(command)}) failed: {quoted_output(done.complaint)}")
        return done.status

    def _is_shut(self) -> bool:
        """By whoever it may be."""
        if self._commands:
            return self._site(self._commands.is_closed, (0, 1)) == 0
        return all(slot.takes_no_job for slot in self.slots())

    def _has_its_files(self) -> bool:
        edits, read = self._run.workspace.recorded(ROLE), self._run.workspace.read
        return bool(edits) and all(edit.apply(None) == read(edit.path) for edit in edits)

    def is_closed(self) -> bool:
        """By us. Without our files, a restart would open it."""
        return self._is_shut() and (bool(self._commands) or self._has_its_files())

    def startd_disagrees(self) -> bool:
        """With the site's word that the node is closed. A cron job's attribute can take minutes to get there."""
        return bool(self._commands) and not all(one.shows_all_false("Requirements") for one in self._startds())

    def _by_someone_else(self) -> str:
        named: list[str] = []
        with suppress(UnreadableError):
            for startd in self._startds():
                for name, setting in _clauses_of(startd.running()).items():
                    named.append(f"{name} in {setting.source}")
        if named:
            return f"someone else has closed it (see {listed(named)})"
        return "someone else has closed it"

    def _start_is_false(self) -> bool:
        return all(startd.shows_all_false("Start") for startd in self._startds())

    def closed_by_another(self, closed_by_us: bool) -> str | None:
        """A restart would undo a drain or a condor_off."""
        if not startds_of(self._run):
            return _NOT_RUNNING
        if closed_by_us and self._commands:  # The site's own way of closing may be a drain.
            return None
        if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):
            return _DRAINING
        if closed_by_us:
            return None
        says_no = not self._commands and self._start_is_false()
        if says_no or self._is_shut():
            return self._by_someone_else()
        return None

    def why_no_jobs(self) -> str | None:
        """For a node that we do not hold closed. None only if its running startd shows a slot that can take a job."""
        if not startds_of(self._run):
            return _NOT_RUNNING
        slots = self.slots()
        if any(slot.is_draining for slot in slots):
            return _DRAINING
        has_open_slot = any(not slot.takes_no_job and slot.activity != "Retiring" for slot in slots)
        if not has_open_slot or self._start_is_false() or (self._commands and self._is_shut()):
            return self._by_someone_else()
        return None

    def is_left_closed(self) -> bool:
        """By a file of ours that has gone since the startd read it, such as another node's in a shared config.d."""
        with suppress(UnreadableError):
            return any(_has_stale_closing(startd) for startd in self._startds())
        return False

    def _host(self) -> str:
        return self._run.condor.expanded("STARTD", ["FULL_HOSTNAME"]).get("FULL_HOSTNAME", "")

    def _folder(self) -> str:
        """One of the node's own if there is any, since a shared one is often read-only."""
        config, files = self._run.facts.config, self._run.system.files
        usual = condor_files.folder_of(config)
        for folder in (usual, *reversed(config.get("LOCAL_CONFIG_DIR").items)):
            if is_own_folder(files, folder):
                return folder.rstrip("/")
        return usual

    def _check_no_other_closing(self) -> None:
        """The startd would read it along with ours, and stay closed when ours has gone."""
        run = self._run
        ours = []
        if run.ledger.rollout.closed_at is not None:
            ours = [edit.path for edit in run.workspace.recorded(ROLE)]
        for folder in run.facts.config.get("LOCAL_CONFIG_DIR").items:
            path = closing_files.for_all_nodes(folder)
            if path not in ours and run.workspace.read(path) is not None:
                cause = f"{path} is from an earlier release, and closes every node that reads it"
                raise RefusedError(cause, "Finish the rollout of the node that wrote it, or remove it. Then run again.")

    def plan_closing(self) -> list[Edit]:
        """Refuses where no way is safe. The site's command may reconfigure, so the files are checked for it too."""
        if self._commands:
            check_files(self._run)
            return []
        self._check_no_other_closing()
        check_files(self._run)
        settings = {}
        for startd in self._startds():
            settings.update(closing_settings(startd.slots(), startd.stored()))
        return closing_files.edits(self._folder(), self._host(), settings)

    def _switch(self, edits: Sequence[Edit]) -> None:
        """The files and the startd stay in step: what the startd must not read is taken back."""
        run = self._run
        earlier = run.workspace.recorded(ROLE)
        run.workspace.apply(run.workspace.plan(ROLE, edits))
        try:
            reconfigure(run)
        except RefusedError:
            run.workspace.apply(run.workspace.plan(ROLE, earlier))
            raise

    def _await_answer(self) -> None:
        """At each reconfig the startd has a starter test Docker and Apptainer, and answers nobody meanwhile."""
        if startds_of(self._run):
            clock.wait_for(self.slots, _SILENT_SECONDS)

    def _reads_back_closed(self) -> bool:
        with suppress(UnreadableError):
            if clock.wait_for(self.is_closed, _READ_BACK_SECONDS):
                return True
        self._await_answer()
        return self.is_closed()

    def close(self) -> None:
        edits = self.plan_closing()
        if self._commands:
            self._site(self._commands.close)
        else:
            self._switch(edits)
        if not self._reads_back_closed():
            raise RefusedError(
                "the startd still takes jobs after closing: a setting of the site's overrides ours", _OWN_COMMANDS
            )

    def remove_files(self) -> None:
        self._switch([])

    def open(self) -> None:
        """Takes back our own closing and no more."""
        run = self._run
        try:
            check_files(run)
            if not self._commands or run.workspace.recorded(ROLE):
                self.remove_files()
            elif not run.check_mode:
                self._site(self._commands.open)
                self._await_answer()
        except RefusedError as refusal:
            raise RefusedError(f"it stays closed, because {refusal.cause}", refusal.remedy) from refusal

    def adopt_files(self) -> None:
        """For a node that has lost its ledger. A file that may be another node's is left alone."""
        run, config = self._run, self._run.facts.node.config
        if run.workspace.recorded(ROLE) or config is None:
            return
        folders, host = config.get("LOCAL_CONFIG_DIR").items, self._host()
        paths = [closing_files.SETTINGS]
        for folder in folders:
            paths.append(closing_files.pointer(folder, host))
            if is_own_folder(run.system.files, folder):
                paths.append(closing_files.for_all_nodes(folder))
        found: list[Edit] = []
        for path in paths:
            text = run.workspace.read(path) or ""
            if text.startswith(condor_files.HEADER):
                found.append(OwnFile(path, text))
        if found:
            run.ledger.edits[ROLE] = found
            run.workspace.save()
            named = listed(edit.path for edit in found)
            run.report.find(ledger_lost, Hit(f"{ROLE}: the ledger had no record of {named}", ROLE))
