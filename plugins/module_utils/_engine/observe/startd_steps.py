"""Starters read the files anew for each job. The startd has to be told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..base import names
from ..model import condor_files
from ..model.startd_settings import READ_AT_START, READ_BY_STARTERS
from ..ownership.facts import Facts
from ..rules.pending import Pending
from ..system.condor import Condor
from ..system.files import Files


def pending_for_startd(facts: Facts, condor: Condor, files: Files, settings: Iterable[str]) -> Iterator[Pending]:
    startds, role = facts.ownership.running(names.STARTD), "condor_settings"
    wanted = [s for s in settings if not READ_BY_STARTERS.fullmatch(s.upper()) or READ_AT_START.fullmatch(s.upper())]
    if not startds or not wanted:
        return
    stored, address = condor.expanded("STARTD", wanted), condor.startd_address(facts.config)
    for name in wanted:
        differs = condor.ask_startd(address, name).value != stored.get(name.upper(), "")
        if READ_AT_START.fullmatch(name.upper()):
            path = f"{condor_files.folder_of(facts.config)}/{condor_files.SETTINGS_FILE}"
            started = facts.node.census.start_time(startds[0].process)
            if files.status(path).st_mtime > started if files.exists(path) else differs:
                yield Pending(role, "restart", f"{name} is read only when HTCondor starts")
        elif differs:
            yield Pending(role, "reconfig", f"the running startd has not read {name} yet")
