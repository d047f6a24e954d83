"""The gate for closing a node to new jobs without evicting any, and for opening it again."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...base.errors import RefusedError, RoostError, UnreadableError
from ...base.secrets import quoted_command, quoted_output
from ...base.text import listed
from ...model import closing_files, condor_files
from ...model.edits import Edit, OwnFile
from ...model.holds import BY_HAND, Hold, Owner
from ...model.startd_settings import EVERYTHING, START, WITHIN_LIMITS, StartdSettings, eviction_reach
from ...rules.base import Hit
from ...rules.unaudited import ledger_lost
from ...system import clock
from ...system.startd import Slot, Startd
from ..run import RoleRun
from ..shared_folder import is_own_folder
from .reconfigure import attributes_of, check_files, checked_files, reconfigure, startds_of

ROLE = "rollout"
_ROLE_OF: dict[Owner, str] = {"rollout": ROLE, "person": BY_HAND}
_READ_BACK_SECONDS = 20
_SILENT_SECONDS = 300
_CLAIM_WORKLIFE = "CLAIM_WORKLIFE"
_SPELLING = {WITHIN_LIMITS: "WithinResourceLimits", START: START}
_CLAUSE = re.compile(f"(SLOT_TYPE_[0-9]+_)?({WITHIN_LIMITS}|{START})")
_NOT_RUNNING = "its startd is not running"
_DRAINING = "someone else is draining it"
_COULD_EVICT = "could evict or suspend jobs: the site's policy uses all that can close it"
_OWN_COMMANDS = "Give the playbook the site's own commands to close, to open and to ask."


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


def _in_every_way(stored: StartdSettings, reached: Collection[str]) -> dict[str, str]:
    """For a startd that shows no Requirements, since it is stopped or drains. It may take jobs again at any time."""
    settings = {}
    for name, spelling in _SPELLING.items():
        if name not in reached and EVERYTHING not in reached:
            settings.update(_in_all_forms(spelling, "false", stored))
    if not settings:
        raise RefusedError(f"closing it {_COULD_EVICT}", _OWN_COMMANDS)
    return settings


def closing_settings(slots: Sequence[Slot], stored: StartdSettings) -> dict[str, str]:
    """For each slot, a clause of its Requirements on which no running job depends. START is the last choice."""
    reached = eviction_reach(stored, attributes_of(slots))
    settings = {}
    for slot in slots:
        safe = [name for name in _SPELLING if name in slot.clauses and reached.isdisjoint((name, EVERYTHING))]
        if not safe and not slot.takes_no_job:
            raise RefusedError(f"closing {slot.name} {_COULD_EVICT}", _OWN_COMMANDS)
        if safe:
            settings.update(_in_all_forms(_SPELLING[safe[0]], "false", stored))
    if not settings:
        settings = _in_every_way(stored, reached)
    # Otherwise a schedd sends one more job on each claim, and that job gets a start that the startd refuses.
    if reached.isdisjoint((_CLAIM_WORKLIFE, EVERYTHING)):
        settings.update(_in_all_forms(_CLAIM_WORKLIFE, "0", stored))
    return settings


def _clauses_of(settings: StartdSettings) -> StartdSettings:
    return {name: setting for name, setting in settings.items() if _CLAUSE.fullmatch(name.rpartition(".")[2])}


def _has_stale_closing(startd: Startd) -> bool:
    ours = {name for name, setting in startd.running().items() if closing_files.is_one(setting.source)}
    return bool(ours) and not ours <= startd.in_files().keys()


class ClosingGate:
    """For the hold of one owner. It leaves the other's alone."""

    def __init__(self, run: RoleRun, commands: SiteCommands | None, owner: Owner = "rollout") -> None:
        self._run = run
        self._given_commands = commands
        self._owner = owner
        self._role = _ROLE_OF[owner]

    @property
    def _files(self) -> list[Edit]:
        return self._run.workspace.recorded(self._role)

    @property
    def _commands(self) -> SiteCommands | None:
        """A hold that began with our files ends with them."""
        return None if self._files else self._given_commands

    @property
    def uses_commands(self) -> bool:
        return self._commands is not None

    def _other_hold_needs_command(self) -> bool:
        """The site has one way to close, so the last of the two holds undoes it."""
        ledger = self._run.ledger
        if self._owner == "rollout":
            return ledger.hold is not None and ledger.hold.by_command
        return ledger.rollout.closed_at is not None and not self._run.workspace.recorded(ROLE)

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
        edits, read = self._files, self._run.workspace.read
        return bool(edits) and all(edit.apply(None) == read(edit.path) for edit in edits)

    def is_closed(self) -> bool:
        """By us. Without our files, a restart would open it."""
        if self._owner == "person" and not self._commands and not startds_of(self._run):
            return self._has_its_files()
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
        """For a rollout. A restart would undo a drain or a condor_off, and could cut into a person's work."""
        hold = self._run.ledger.hold
        if hold:
            return f"it is {hold.as_hold().text}"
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
        hold = self._run.ledger.hold
        if hold:
            return f"it is {hold.as_hold().text}"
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

    def _settings(self) -> dict[str, str]:
        run = self._run
        if self._owner == "person" and not startds_of(run):  # It is to come up closed, so no job will be there.
            return _in_every_way(checked_files(Startd(run.condor)), reached=())
        settings = {}
        for startd in self._startds():
            settings.update(closing_settings(startd.slots(), startd.stored()))
        return settings

    def plan_closing(self, hold: Hold) -> list[Edit]:
        """Refuses where no way is safe. The site's command may reconfigure, so the files are checked for it too."""
        if self._commands:
            check_files(self._run)
            return []
        self._check_no_other_closing()
        check_files(self._run)
        return closing_files.edits(self._folder(), self._host(), hold, self._settings())

    def _switch(self, edits: Sequence[Edit]) -> None:
        """The files and the startd stay in step: what the startd must not read is taken back."""
        run = self._run
        earlier = self._files
        run.workspace.apply(run.workspace.plan(self._role, edits))
        if not startds_of(run):  # One may have started, and read its files before ours were there.
            run.look()
        try:
            reconfigure(run)
        except RefusedError:
            run.workspace.apply(run.workspace.plan(self._role, earlier))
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

    def close(self, hold: Hold) -> None:
        edits = self.plan_closing(hold)
        if not self._commands:
            self._switch(edits)
        elif not self._run.check_mode and not (self._other_hold_needs_command() and self._is_shut()):
            self._site(self._commands.close)
        if not self._run.check_mode and not self._reads_back_closed():
            raise RefusedError(
                "the startd still takes jobs after closing: a setting of the site's overrides ours", _OWN_COMMANDS
            )

    def take_back_after(self, error: RoostError, earlier_files: Sequence[Edit]) -> bool:
        """For a closing that has failed. Says whether all is as it was. A startd that is only slow may yet close."""
        if self._files == earlier_files:
            return True
        if isinstance(error, RefusedError):
            with suppress(RoostError):
                self._switch(earlier_files)
                return True
        return False

    def remove_files(self) -> None:
        self._switch([])

    def open(self) -> None:
        """Takes back our own closing and no more."""
        run = self._run
        try:
            check_files(run)
            if not self._commands:
                self.remove_files()
            elif not run.check_mode and not self._other_hold_needs_command():
                self._site(self._commands.open)
                self._await_answer()
        except RefusedError as refusal:
            raise RefusedError(f"it stays closed, because {refusal.cause}", refusal.remedy) from refusal

    def adopt_files(self) -> None:
        """For a node that has lost its ledger. A file that may be another node's is left alone."""
        run, config = self._run, self._run.facts.node.config
        if self._files or config is None:
            return
        folders, host = config.get("LOCAL_CONFIG_DIR").items, self._host()
        paths = [closing_files.settings_file(self._owner)]
        for folder in folders:
            paths.append(closing_files.pointer(folder, host, self._owner))
            if self._owner == "rollout" and is_own_folder(run.system.files, folder):
                paths.append(closing_files.for_all_nodes(folder))
        found: list[Edit] = []
        for path in paths:
            text = run.workspace.read(path) or ""
            if text.startswith(condor_files.HEADER):
                found.append(OwnFile(path, text))
        if found:
            run.ledger.edits[self._role] = found
            run.workspace.save()
            named = listed(edit.path for edit in found)
            run.report.find(ledger_lost, Hit(f"{self._role}: the ledger had no record of {named}", self._role))
