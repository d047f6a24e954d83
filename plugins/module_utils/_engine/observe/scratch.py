"""Lists the scratch folders and logical volumes that no starter has. Nothing in them is opened."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from ..base import names
from ..model.mounts import cannot_hang, mount_of
from ..model.node import Config, Scratch
from ..ownership.starters import Starter
from ..system import clock
from ..system.clients import System
from .paths import resolve

_FOLDER = re.compile(r"dir_([0-9]+)")
_VOLUME = re.compile(r"([A-Za-z]\w*?[0-9]+(?:_[0-9]+)?)(?:\+[0-9]+_[0-9]+)?")
"""The slot, and from 24.0 on perhaps the startd's pid and a count."""
_GROUP_SETTINGS = ("LVM_VOLUME_GROUP_NAME", "THINPOOL_VOLUME_GROUP_NAME", "LVM_AUTO_VG_NAME")
_BEING_REMOVED = 60
"""Seconds. The startd removes what a starter has left, and tries a volume again after a minute."""


def _execute_folders(config: Config) -> set[str]:
    settings = config.views[0].settings
    return {setting.value for name, setting in settings.items() if re.fullmatch(r"(SLOT[0-9]+_)?EXECUTE", name)}


def _folders(system: System, execute: str, starters: Collection[int]) -> Iterator[Scratch]:
    mounts = system.waits.mounts("self")
    execute = resolve(system.waits, system.proc.own_pid, mounts, execute)
    if not cannot_hang(mount_of(mounts, execute), mounts):
        return
    for name in system.files.names_in(execute):
        match = _FOLDER.fullmatch(name)
        path = f"{execute}/{name}"
        if not match or int(match[1]) in starters or not cannot_hang(mount_of(mounts, path), mounts):
            continue
        with suppress(FileNotFoundError):
            status = system.files.link_status(path)
            if system.proc.exe_name(int(match[1])) != names.STARTER:  # It may be younger than the census.
                has_mounts = any(names.is_within(mount.point, path) for mount in mounts)
                yield Scratch("folder", path, status.st_mtime, has_mounts)


def _volume_group(config: Config) -> str | None:
    if not config.get("STARTD_ENFORCE_DISK_LIMITS").is_true:
        return None
    named = [config.get(name).value for name in _GROUP_SETTINGS if config.get(name).value]
    return named[0] if named else "condor"


def _volumes(system: System, group: str, starters: Sequence[Starter], starts: Sequence[float]) -> Iterator[Scratch]:
    """By udev's links. lvs would read every disk. A volume that is older than its slot's starter is not that one's."""
    began = {starter.slot: start for starter, start in zip(starters, starts)}
    for name in system.files.names_in(f"/dev/{group}"):
        match = _VOLUME.fullmatch(name)
        if match is None or not (match[1].startswith("slot") or "+" in name):
            continue
        with suppress(FileNotFoundError):
            made = system.files.link_status(f"/dev/{group}/{name}").st_mtime
            has_starter = match[1] in began and ("+" not in name or made > began[match[1]] - _BEING_REMOVED)
            if not has_starter and clock.now() - made > _BEING_REMOVED:
                yield Scratch("volume", f"{group}/{name}", made)


def _list(system: System, config: Config, starters: Sequence[Starter], starts: Sequence[float]) -> list[Scratch]:
    found: list[Scratch] = []
    for execute in sorted(_execute_folders(config)):
        found += _folders(system, execute, {starter.pid for starter in starters})
    group = _volume_group(config)
    if group:
        found += _volumes(system, group, starters, starts)
    return list(dict.fromkeys(found))


def read_scratch(
    system: System, config: Config, starters: Sequence[Starter], starts: Sequence[float]
) -> tuple[Scratch, ...]:
    """The starts are those of the starters. What has only just been left gets a second to go."""

    def read() -> tuple[Scratch, ...]:
        found = _list(system, config, starters, starts)
        if all(clock.now() - scratch.changed > _BEING_REMOVED for scratch in found):
            return tuple(found)
        clock.sleep(1)
        return tuple(scratch for scratch in _list(system, config, starters, starts) if scratch in found)

    return system.deadline.call("the scratch folders", read, share=0.1)
