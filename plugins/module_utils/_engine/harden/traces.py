"""Finds a role's changes by their marks, for a node whose ledger has been lost."""

from __future__ import annotations

import re
from collections.abc import Sequence
from posixpath import basename, dirname

from ..base.stored import ACCOUNTS_FILE, WATCH
from ..model import condor_files
from ..model.edits import Edit, OwnFile, marked_edits
from ..model.unit_settings import UNIT_FOLDER
from ..observe.logins import LINGER_RULE
from ..system.deadline import Deadline
from ..system.files import Files

_V1_DROP_INS = (f"{UNIT_FOLDER}/cgconfig.service.d/zz-roost.conf", f"{UNIT_FOLDER}/cgred.service.d/zz-roost.conf")
_SETTINGS_FILES = {
    "condor_settings": condor_files.SETTINGS_FILE,
    "pid_namespaces": condor_files.PID_NAMESPACES_FILE,
    "watch": condor_files.WATCH_FILE,
}
_OWN_FILES = {
    "systemd_delegation": (f"{UNIT_FOLDER}/*.service.d/zz-roost.conf",),
    "cgroup_v2": ("/etc/default/grub.d/zz-roost.cfg", *_V1_DROP_INS),
    "job_escapes": ("/etc/systemd/logind.conf.d/zz-roost.conf", LINGER_RULE, ACCOUNTS_FILE),
    "signal_fence": (
        *("/usr/local/lib/roost/signal_fence.o", f"{UNIT_FOLDER}/roost-signal-fence.service"),
        f"{UNIT_FOLDER}/multi-user.target.d/roost-signal-fence.conf",
    ),
    "signal_audit": ("/etc/audit/rules.d/70-roost-sigkill.rules",),
    "watch": (
        *("/usr/local/bin/roost", WATCH, "/usr/local/bin/roost-publish", "/usr/local/lib/roost/publish"),
        "/var/lib/node_exporter/textfile_collector/.made-by-roost",
        *(f"{UNIT_FOLDER}/roost-watch.*", f"{UNIT_FOLDER}/timers.target.d/roost-watch.conf"),
    ),
}
_SHARED_FILES = {
    "cgroup_v2": ("/etc/fstab", "/etc/default/grub"),
    "job_escapes": ("/etc/cron.allow", "/etc/cron.deny", "/etc/at.allow", "/etc/at.deny"),
}
# Each file of ours has our header, but for the command, the fence's program and the watch's options.
_MARKS = (condor_files.HEADER[1:], "roost_engine/", "roost_fence", '"ignore_rules"')
_OUR_NAMES = re.compile(
    r"99-roost-(settings|pid-namespaces|watch|zz-closed(-.+)?)\.conf|zz-roost\.conf"
    r"|roost-(watch|signal-fence)\.(service|timer|conf)"
)


def has_our_name(path: str) -> bool:
    """Of a file that HTCondor or systemd reads."""
    return _OUR_NAMES.fullmatch(basename(path)) is not None


def find_traces(files: Files, role: str, config_folders: Sequence[str]) -> list[Edit]:
    """It can block."""
    paths = [path for pattern in _OWN_FILES.get(role, ()) for path in files.matching(pattern)]
    paths += [f"{folder}/{_SETTINGS_FILES[role]}" for folder in config_folders if role in _SETTINGS_FILES]
    edits: list[Edit] = []
    for path in (path for path in paths if role != "systemd_delegation" or path not in _V1_DROP_INS):
        text = files.read(path) or ""
        if any(mark in text for mark in _MARKS):
            edits.append(OwnFile(path, text, files.status(path).st_mode & 0o777))
    return edits + [edit for path in _SHARED_FILES.get(role, ()) for edit in marked_edits(path, files.read(path))]


def has_traces(deadline: Deadline, files: Files) -> bool:
    return deadline.call("our files", lambda: any(find_traces(files, role, ()) for role in _OWN_FILES))


def folders_made_for(files: Files, edits: Sequence[Edit]) -> list[str]:
    """Those that no package owns, and that hold nothing of the site's."""
    folders = {dirname(edit.path) for edit in edits}
    unpackaged = (one for one in folders if one.endswith(("/roost", ".service.d", ".target.d", "/logind.conf.d")))
    return [one for one in unpackaged if one.endswith("/roost") or all("roost" in name for name in files.names_in(one))]
