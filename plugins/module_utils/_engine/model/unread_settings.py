"""What a reconfig would change in a running startd, and whose change each is."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from .condor_files import CLOSED_REASON, PUBLISHED
from .startd_settings import StartdSetting, StartdSettings


class OwnFiles(NamedTuple):
    """The collection's files of settings that nobody else has edited. Those that it has removed count too."""

    assignments: Mapping[str, Mapping[str, str]]
    """By path, and by upper-case name."""
    unread: Collection[str]
    """The paths of those that have changed since the startd last read its files."""


class SiteFiles(NamedTuple):
    """All the other files."""

    settings: StartdSettings
    """As they would be without our files."""
    unread: Collection[str]
    """The paths of those that have changed since the startd last read its files."""


def _raw(setting: StartdSetting | None) -> str | None:
    """Raw values count, as a macro can be random. An empty value hides a default, so it is not the same as none."""
    return None if setting is None else setting.raw


def _attributes(setting: StartdSetting | None) -> list[str]:
    return (_raw(setting) or "").split()


def _without_our_attribute(setting: StartdSetting | None) -> list[str]:
    return [attribute for attribute in _attributes(setting) if attribute != CLOSED_REASON]


def _differs(name: str, old: StartdSetting | None, new: StartdSetting | None) -> bool:
    """To publish the reason for closing changes none of the site's attributes."""
    if name == PUBLISHED and CLOSED_REASON in _attributes(old) + _attributes(new):
        return _without_our_attribute(old) != _without_our_attribute(new)
    return _raw(old) != _raw(new)


def changed_names(running: StartdSettings, in_files: StartdSettings) -> list[str]:
    """Those that a reconfig would change, from two summaries. No file can change what the environment sets."""
    names = {*running, *in_files}
    for name, setting in (*running.items(), *in_files.items()):
        if setting.source.startswith("<"):
            names.discard(name)
    return sorted(name for name in names if _differs(name, running.get(name), in_files.get(name)))


def files_behind(
    name: str, old: StartdSetting | None, new: StartdSetting | None, own: OwnFiles, site: SiteFiles
) -> list[str]:
    """The files of others that change this setting, or may. With none, the change is proven to be ours."""
    sites = site.settings.get(name)
    if old is None or old.source not in own.assignments:
        # The startd has the site's value, so any difference from the site's files is the site's change.
        deciding = sites or old
        if deciding and _raw(sites) != _raw(old):
            return [deciding.source]
        return []
    if new is not None and own.assignments.get(new.source, {}).get(name) == new.raw:
        return []
    # Our value has hidden the site's, or has added to it. The startd no longer knows that, so the files' times decide.
    if sites is not None and sites.source in site.unread:
        return [sites.source]
    if site.unread:
        return list(site.unread)
    our_edit_explains_it = any(path == old.source or name in own.assignments[path] for path in own.unread)
    if not our_edit_explains_it:
        return ["a file that is gone, or a command's output"]
    return []
