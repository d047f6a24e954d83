"""The files that have changed since systemd or logind last read them, and that a reload would activate."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from posixpath import basename, dirname, samestat

from ..system import clock
from ..system.clients import System
from ..system.files import Files
from . import unitfiles

LOGIND = "systemd-logind.service"
# systemd touches the first whenever it loads its units. Before version 250, it only makes the second anew.
_MADE_AT_EACH_LOAD = ("/run/systemd/systemd-units-load", "/run/systemd/generator")
# systemd writes these itself, or they are the kernel's lists of mounts and swaps.
_IN_FORCE_AT_ONCE = (
    "/etc/systemd/system.control/",
    "/run/systemd/system.control/",
    "/run/systemd/transient/",
    "/proc/",
)
_PROPERTIES = ("Id", "Names", "NeedDaemonReload", "FragmentPath", "SourcePath", "DropInPaths")


def _daemon_files_since(files: Files, name: str, since: float) -> list[str]:
    """If a folder has changed and none of its files has, a file was removed. Then the folder is named."""
    changed = [path for path in unitfiles.daemon_files(files, name) if files.status(path).st_ctime > since]
    for parent in unitfiles.DAEMON_FOLDERS:
        folder = f"{parent}/{name}.d"
        is_explained = any(path.startswith(f"{folder}/") for path in changed)
        if files.is_folder(folder) and files.status(folder).st_ctime > since and not is_explained:
            changed.append(folder)
    return changed


def _last_load(files: Files) -> float:
    for path in _MADE_AT_EACH_LOAD:
        if files.exists(path):
            return files.status(path).st_mtime
    return 0.0


class _UnitFiles:
    """Compares each unit with the disk. NeedDaemonReload alone misses too much, and names no file."""

    def __init__(self, files: Files, search_path: Sequence[str]) -> None:
        self._files = files
        self._search_path = search_path
        self._present: set[str] = set()
        for folder in search_path:
            self._present.update(f"{folder}/{name}" for name in files.names_in(folder))
        self.last_load = _last_load(files)

    def _is_recent(self, path: str) -> bool:
        return self._files.exists(path) and self._files.status(path).st_ctime > self.last_load

    def _is_edited(self, path: str, is_outdated: bool) -> bool:
        """Whether a file that a unit was loaded from has gone or changed since."""
        if not self._files.is_file(path):
            return not self._files.exists(path)
        if not self._is_recent(path):
            return False
        # The unit may have been loaded after the last reload, so systemd's word counts.
        # But systemd goes by the mtime, and misses a copy that has kept an old one.
        return is_outdated or self._files.status(path).st_mtime <= self.last_load

    def _first_on_search_path(self, file_names: Sequence[str]) -> str | None:
        for name in file_names:
            for folder in self._search_path:
                path = f"{folder}/{name}"
                if path in self._present and self._files.exists(path):
                    return path
        return None

    def _new_fragment(self, name: str, loaded: str) -> list[str]:
        """One that hides the loaded file, masks the unit, or is the first of a unit that had none."""
        files = self._files
        first = self._first_on_search_path((name, basename(loaded)))
        if first is None:
            return []
        if loaded and files.exists(loaded):
            is_new = not samestat(files.status(first), files.status(loaded))
        else:
            is_new = self._is_recent(first)
        return [first] if is_new else []

    def _new_drop_ins(self, names: Sequence[str], loaded: Sequence[str]) -> list[str]:
        folders = []
        for name in names:
            folders += [one for one in unitfiles.drop_in_folders(name, self._search_path) if one in self._present]
        present = unitfiles.drop_ins(self._files, folders)
        return [path for path in present if path not in loaded and self._is_recent(dirname(path))]

    def unread(self, unit: Mapping[str, str]) -> list[str]:
        name = unit["Id"]
        fragment = unit.get("FragmentPath", "")
        is_outdated = unit.get("NeedDaemonReload") == "yes"
        drop_ins = shlex.split(unit.get("DropInPaths", ""))
        loaded = (fragment, unit.get("SourcePath", ""), *drop_ins)
        paths = [path for path in loaded if path and self._is_edited(path, is_outdated)]
        paths += self._new_fragment(name, fragment)
        paths += self._new_drop_ins(shlex.split(unit.get("Names", name)), drop_ins)
        paths = [path for path in paths if not path.startswith(_IN_FORCE_AT_ONCE)]
        if is_outdated and not paths:
            return [f"the files of {name}"]
        return paths


def unread_by_systemd(system: System) -> list[str]:
    """Those of every loaded unit, since a slice, a mount or another service can end a job too."""
    files = system.files
    (manager,) = system.systemd.show(("UnitPath",))
    search_path = manager.get("UnitPath", "").split()
    units = system.systemd.show(_PROPERTIES, "*")

    def read() -> list[str]:
        on_disk = _UnitFiles(files, search_path)
        paths = []
        for unit in units:
            paths += on_disk.unread(unit)
        paths += _daemon_files_since(files, "system.conf", on_disk.last_load)
        return list(dict.fromkeys(paths))

    return system.deadline.call("systemd's files", read)


def unread_by_logind(system: System) -> list[str]:
    """Since its start, for it does not tell when it was last reloaded."""
    (unit,) = system.systemd.show(("ExecMainStartTimestampMonotonic",), LOGIND)
    age = clock.monotonic() - int(unit.get("ExecMainStartTimestampMonotonic", 0)) / 1e6
    since = clock.now() - age
    return system.deadline.call("logind's files", lambda: _daemon_files_since(system.files, "logind.conf", since))
