"""Finds the edits of others that a startd has not read, and that a reconfig would activate together with ours."""

from __future__ import annotations

import re
from collections.abc import Iterable
from posixpath import basename

from ...base.text import listed
from ...model import closing_files, condor_files
from ...model.startd_settings import StartdSetting, StartdSettings
from ...model.unread_settings import OwnFiles, SiteFiles, changed_names, files_behind
from ...system.startd import Startd
from ..run import RoleRun
from ..traces import has_our_name

# A reconfig also reads the files that these name.
_MAP_FILE = re.compile(r"\w*_MAPFILE\w*")


def _changed_since(run: RoleRun, paths: Iterable[str], since: float) -> list[str]:
    """By ctime, which a copy cannot carry over. A file that is gone has changed."""
    files = run.system.files

    def has_changed(path: str) -> bool:
        return not files.exists(path) or files.status(path).st_ctime > since

    return run.system.deadline.call("HTCondor's files", lambda: [path for path in paths if has_changed(path)])


def _own_files(run: RoleRun, paths: Iterable[str], last_read: float) -> OwnFiles:
    assignments = {}
    for path in paths:
        if has_our_name(path) and run.workspace.holds_only_ours(path):
            settings = condor_files.assignments([run.workspace.read(path) or ""])
            assignments[path] = {name.upper(): value for name, value in settings.items()}
    unread = set(_changed_since(run, assignments, last_read))
    # A closing's file always counts as unread: the line that includes it may have gone, which does not change it.
    unread.update(path for path in assignments if closing_files.is_one(path))
    return OwnFiles(assignments, unread)


def _unread_map_files(run: RoleRun, stored: StartdSettings, last_read: float) -> dict[str, list[str]]:
    """By the setting that names each."""
    unread = {}
    for name, setting in stored.items():
        if _MAP_FILE.fullmatch(name) and run.system.files.is_file(setting.value):
            unread[name] = _changed_since(run, [setting.value], last_read)
    return unread


def _running_value(startd: Startd, name: str, running: StartdSettings, stored: StartdSettings) -> StartdSetting | None:
    """The startd's summary leaves out a setting that equals its default, even if a file of ours has set it."""
    if name in running:
        return running[name]
    if name not in stored or stored[name].default is None:
        return None
    at_default = startd.running_default(name)
    if at_default and has_our_name(at_default.source):
        return at_default
    return None


def edits_of_others(
    run: RoleRun, startd: Startd, running: StartdSettings, in_files: StartdSettings, stored: StartdSettings
) -> list[str]:
    """Each as a name with its file. Never a value, which can be a secret."""
    last_read = startd.last_read()
    config = startd.tools.with_files(run.facts.config)
    waiting = _unread_map_files(run, stored, last_read)
    old = {name: _running_value(startd, name, running, stored) for name in changed_names(running, in_files)}
    paths = set(config.files)
    for setting in (*running.values(), *in_files.values(), *old.values()):
        if setting:
            paths.add(setting.source)
    own = _own_files(run, paths, last_read)
    # HTCondor also lists a local file that need not exist.
    sites_files = [path for path in config.files if not has_our_name(path) and run.system.files.exists(path)]
    own_names = [basename(path) for path in own.assignments]
    site = SiteFiles(startd.without_files(config, own_names).in_files(), _changed_since(run, sites_files, last_read))
    for name, old_setting in old.items():
        behind = files_behind(name, old_setting, in_files.get(name), own, site)
        if behind:
            waiting[name] = behind
    return [f"{name} ({listed(files)})" for name, files in waiting.items() if files]
