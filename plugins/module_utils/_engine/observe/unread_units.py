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
    """A folder that has changed while none of its files has, has lost one."""
    changed = [path for path in unitfiles.daemon_files(files, name) if files.status(path).st_ctime > since]
    for folder in (f"{parent}/{name}.d" for parent in unitfiles.DAEMON_FOLDERS):
        is_explained = any(path.startswith(f"{folder}/") for path in changed)
        if files.is_folder(folder) and files.status(folder).st_ctime > since and not is_explained:
            changed.append(folder)
    return changed


class _UnitFiles:
    """Compares each unit with the disk. NeedDaemonReload alone misses too much, and names no file."""

    def __init__(self, files: Files, search_path: Sequence[str]) -> None:
        self._files, self._search_path = files, search_path
        self._present = {f"{folder}/{name}" for folder in search_path for name in files.names_in(folder)}
        times = (files.status(path).st_mtime for path in _MADE_AT_EACH_LOAD if files.exists(path))
        self.last_load = next(times, 0.0)

    def _is_recent(self, path: str) -> bool:
        return self._files.exists(path) and self._files.status(path).st_ctime > self.last_load

    def _is_edited(self, path: str, is_outdated: bool) -> bool:
        """A unit may have been loaded later, and systemd knows if its mtime has moved on since. A copy can keep one."""
        if not self._files.is_file(path):
            return not self._files.exists(path)
        return self._is_recent(path) and (is_outdated or self._files.status(path).st_mtime <= self.last_load)

    def _new_fragment(self, name: str, loaded: str) -> list[str]:
        """One that hides the loaded file, masks the unit, or is the first of a unit that had none."""
        files, file_names = self._files, (name, basename(loaded))
        candidates = (f"{folder}/{one}" for one in file_names for folder in self._search_path)
        first = next((path for path in candidates if path in self._present and files.exists(path)), None)
        if first is None:
            return []
        if loaded and files.exists(loaded):
            return [] if samestat(files.status(first), files.status(loaded)) else [first]
        return [first] if self._is_recent(first) else []

    def _new_drop_ins(self, names: Sequence[str], loaded: Sequence[str]) -> list[str]:
        folders = [folder for name in names for folder in unitfiles.drop_in_folders(name, self._search_path)]
        present = unitfiles.drop_ins(self._files, (folder for folder in folders if folder in self._present))
        return [path for path in present if path not in loaded and self._is_recent(dirname(path))]

    def unread(self, unit: Mapping[str, str]) -> list[str]:
        name, fragment, is_outdated = unit["Id"], unit.get("FragmentPath", ""), unit.get("NeedDaemonReload") == "yes"
        drop_ins = shlex.split(unit.get("DropInPaths", ""))
        loaded = filter(None, (fragment, unit.get("SourcePath"), *drop_ins))
        paths = [path for path in loaded if self._is_edited(path, is_outdated)]
        paths += self._new_fragment(name, fragment)
        paths += self._new_drop_ins(shlex.split(unit.get("Names", name)), drop_ins)
        paths = [path for path in paths if not path.startswith(_IN_FORCE_AT_ONCE)]
        return [f"the files of {name}"] if is_outdated and not paths else paths


def unread_by_systemd(system: System) -> list[str]:
    """Those of every loaded unit, since a slice, a mount or another service can end a job too."""
    files = system.files
    (manager,) = system.systemd.show(("UnitPath",))
    units, search_path = system.systemd.show(_PROPERTIES, "*"), manager.get("UnitPath", "").split()

    def read() -> list[str]:
        on_disk = _UnitFiles(files, search_path)
        of_units = [path for unit in units for path in on_disk.unread(unit)]
        return list(dict.fromkeys([*of_units, *_daemon_files_since(files, "system.conf", on_disk.last_load)]))

    return system.deadline.call("systemd's files", read)


def unread_by_logind(system: System) -> list[str]:
    """Since its start, for it does not tell when it was last reloaded."""
    (unit,) = system.systemd.show(("ExecMainStartTimestampMonotonic",), LOGIND)
    age = clock.monotonic() - int(unit.get("ExecMainStartTimestampMonotonic", 0)) / 1e6
    since = clock.now() - age
    return system.deadline.call("logind's files", lambda: _daemon_files_since(system.files, "logind.conf", since))
