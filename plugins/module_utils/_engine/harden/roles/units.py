"""Units of the collection's own."""

from __future__ import annotations

from ...model.condor_files import HEADER
from ...model.edits import OwnFile
from ...model.unit_settings import UNIT_FOLDER


def unit_file(name: str, text: str) -> OwnFile:
    return OwnFile(f"{UNIT_FOLDER}/{name}", HEADER + text)


def wanted_by(target: str, name: str) -> OwnFile:
    """Starts a unit at boot. Unlike systemctl enable, a drop-in causes no daemon-reload."""
    return OwnFile(f"{UNIT_FOLDER}/{target}.d/{name.rpartition('.')[0]}.conf", f"{HEADER}[Unit]\nWants={name}\n")
