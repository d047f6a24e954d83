"""Units of the collection's own."""

from __future__ import annotations

from ..condor_files import HEADER
from ..edits import OwnFile

FOLDER = "/etc/systemd/system"


def unit_file(name: str, text: str) -> OwnFile:
    return OwnFile(f"{FOLDER}/{name}", HEADER + text)


def wanted_by(target: str, name: str) -> OwnFile:
    """Starts a unit at boot. Unlike systemctl enable, a drop-in causes no daemon-reload."""
    return OwnFile(f"{FOLDER}/{target}.d/{name.rpartition('.')[0]}.conf", f"{HEADER}[Unit]\nWants={name}\n")
