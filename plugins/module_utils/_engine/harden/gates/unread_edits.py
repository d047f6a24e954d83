"""Finds the edits of others that a startd has not read, and that a reconfig would activate together with ours."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from posixpath import basename

from ...base.text import listed
from ...model import closing_files, condor_files
from ...model.startd_settings import StartdSettings
from ...model.unread_settings import OwnFiles, SiteFiles, changed_names, files_behind
from ...system.startd import Startd
from ..run import RoleRun
from ..traces import has_our_name

# A reconfig also reads the files that these name.
_MAP_FILE = re.compile(r"\w*_MAPFILE\w*")


def _changed_since(run: RoleRun, paths: Iterable[str], since: float) -> list[str]:
    """By ctime, which a copy cannot carry over. A file that is gone has changed."""
    files, wanted = run.system.files, list(paths)

    def changed_at(path: str) -> float:
        return files.status(path).st_ctime if files.exists(path) else math.inf

    return run.system.deadline.call("HTCondor's files", lambda: [one for one in wanted if changed_at(one) > since])


def _own_files(run: RoleRun, paths: Iterable[str], last_read: float) -> OwnFiles:
    assignments = {}
    for path in filter(run.workspace.holds_only_ours, filter(has_our_name, paths)):
        settings = condor_files.assignments([run.workspace.read(path) or ""])
        assignments[path] = {name.upper(): value for name, value in settings.items()}
    # The line that includes a closing may have gone, which leaves no mark on the file with its settings.
    closings = filter(closing_files.is_one, assignments)
    return OwnFiles(assignments, {*_changed_since(run, assignments, last_read), *closings})


def edits_of_others(
    run: RoleRun, startd: Startd, running: StartdSettings, in_files: StartdSettings, stored: StartdSettings
) -> list[str]:
    """Each as a name with its file. Never a value, which can be a secret."""
    last_read, config = startd.last_read(), startd.tools.with_files(run.facts.config)
    sources = {setting.source for setting in (*running.values(), *in_files.values())}
    waiting = {}
    for name, setting in stored.items():
        if _MAP_FILE.fullmatch(name) and run.system.files.is_file(setting.value):
            waiting[name] = _changed_since(run, [setting.value], last_read)
    changed = changed_names(running, in_files)
    old = {name: running.get(name) for name in changed}
    for name in changed:
        if name not in running and name in stored and stored[name].default is not None:
            at_default = startd.running_default(name)
            if at_default and has_our_name(at_default.source):
                old[name] = at_default
                sources.add(at_default.source)
    own = _own_files(run, {*sources, *config.files}, last_read)
    # HTCondor also lists a local file that need not exist.
    sites_files = [path for path in config.files if not has_our_name(path) and run.system.files.exists(path)]
    site = SiteFiles(
        startd.without_files(config, map(basename, own.assignments)).in_files(),
        _changed_since(run, sites_files, last_read),
    )
    for name in changed:
        if behind := list(files_behind(name, old[name], in_files.get(name), own, site)):
            waiting[name] = behind
    return [f"{name} ({listed(paths)})" for name, paths in waiting.items() if paths]
