"""Finds a role's changes by their marks, for a node whose ledger has been lost."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence

from .. import condor_files
from ..edits import Edit, OwnFile, marked_edits
from ..observe.files import read_text

_UNITS = "/etc/systemd/system"
_V1_DROP_INS = (f"{_UNITS}/cgconfig.service.d/zz-roost.conf", f"{_UNITS}/cgred.service.d/zz-roost.conf")
_SETTINGS_FILES = {
    "condor_settings": condor_files.SETTINGS_FILE,
    "pid_namespaces": condor_files.PID_NAMESPACES_FILE,
    "watch": condor_files.WATCH_FILE,
    "rollout": condor_files.CLOSED_FILE,
}
OWN_FILES = {
    "systemd_delegation": (f"{_UNITS}/*.service.d/zz-roost.conf",),
    "cgroup_v2": ("/etc/default/grub.d/zz-roost.cfg", *_V1_DROP_INS),
    "job_escapes": ("/etc/systemd/logind.conf.d/zz-roost.conf", "/etc/polkit-1/rules.d/10-roost-linger.rules"),
    "signal_fence": (
        *("/usr/local/lib/roost/signal_fence.o", f"{_UNITS}/roost-signal-fence.service"),
        f"{_UNITS}/multi-user.target.d/roost-signal-fence.conf",
    ),
    "signal_audit": ("/etc/audit/rules.d/70-roost-sigkill.rules",),
    "watch": (
        *("/usr/local/bin/roost", "/etc/roost/watch.json", "/usr/local/lib/roost/publish"),
        *(f"{_UNITS}/roost-watch.*", f"{_UNITS}/timers.target.d/roost-watch.conf"),
    ),
}
_SHARED_FILES = {
    "cgroup_v2": ("/etc/fstab",),
    "job_escapes": ("/etc/cron.allow", "/etc/cron.deny", "/etc/at.allow", "/etc/at.deny"),
}
# Each file of ours has our header, but for the command, the fence's program and the watch's options.
_MARKS = (condor_files.HEADER[1:], "roost_engine/", "roost_fence", '"ignore_rules"')


def _own_paths(role: str, config_folders: Sequence[str], root: str) -> Iterator[str]:
    in_config = [
        f"{glob.escape(folder)}/{_SETTINGS_FILES[role]}" for folder in config_folders if role in _SETTINGS_FILES
    ]
    for pattern in (*OWN_FILES.get(role, ()), *in_config):
        for path in sorted(glob.glob(root + pattern)):
            if role != "systemd_delegation" or not path.endswith(_V1_DROP_INS):
                yield path


def find_traces(role: str, config_folders: Sequence[str], root: str = "") -> list[Edit]:
    """It can block."""
    edits: list[Edit] = []
    for path in _own_paths(role, config_folders, root):
        text = read_text(path) or ""
        if any(mark in text for mark in _MARKS):
            edits.append(OwnFile(path, text, os.stat(path).st_mode & 0o777))
    for path in _SHARED_FILES.get(role, ()):
        edits += marked_edits(root + path, read_text(root + path))
    return edits


def folders_made_for(edits: Sequence[Edit]) -> list[str]:
    """Those that no package owns. They are removed only when they are empty."""
    folders = {os.path.dirname(edit.path) for edit in edits}
    return sorted(one for one in folders if one.endswith(("/roost", ".service.d", ".target.d", "/logind.conf.d")))
