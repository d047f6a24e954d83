"""Starters read the files anew for each job. The startd has to be told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..base import names
from ..model import condor_files
from ..model.node import Process
from ..model.startd_settings import READ_AT_START, READ_BY_STARTERS
from ..ownership.facts import Facts
from ..rules.pending import Pending
from ..system.condor import Condor
from ..system.files import Files


def _concerns_startd(setting: str) -> bool:
    name = setting.upper()
    return not READ_BY_STARTERS.fullmatch(name) or bool(READ_AT_START.fullmatch(name))


def _needs_restart(facts: Facts, files: Files, startd: Process, differs: bool) -> bool:
    """After a reconfig it shows the new value without using it, so the age of our file decides while there is one."""
    path = f"{condor_files.folder_of(facts.config)}/{condor_files.SETTINGS_FILE}"
    if files.exists(path):
        return files.status(path).st_mtime > facts.node.census.start_time(startd)
    return differs


def pending_for_startd(facts: Facts, condor: Condor, files: Files, settings: Iterable[str]) -> Iterator[Pending]:
    role = "condor_settings"
    startds = facts.ownership.running(names.STARTD)
    wanted = [name for name in settings if _concerns_startd(name)]
    if not startds or not wanted:
        return
    stored = condor.expanded("STARTD", wanted)
    address = condor.startd_address(facts.config)
    for name in wanted:
        differs = condor.ask_startd(address, name).value != stored.get(name.upper(), "")
        if READ_AT_START.fullmatch(name.upper()):
            if _needs_restart(facts, files, startds[0].process, differs):
                yield Pending(role, "restart", f"{name} is read only when HTCondor starts")
        elif differs:
            yield Pending(role, "reconfig", f"the running startd has not read {name} yet")
