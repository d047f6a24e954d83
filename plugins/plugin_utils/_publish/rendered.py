"""Each distinct set of rendered files once, with its hosts, as data for Hiera."""

from __future__ import annotations

import hashlib
from pathlib import Path
from urllib.parse import unquote

import yaml

from ...module_utils._engine.base.text import counted

BY_HOST = "rendered"
BY_SET = "rendered-sets"
_DIGITS = 10

_Files = tuple[tuple[str, str], ...]
"""The name and the text of each."""


def _files_in(folder: Path) -> _Files:
    paths = sorted(folder.glob("99-roost-*.conf"))
    return tuple((path.name, path.read_text(encoding="utf-8")) for path in paths)


def _write_set(target: Path, files: _Files, hosts: list[str]) -> Path:
    digest = hashlib.sha256(ascii(files).encode()).hexdigest()
    path = target / f"{digest[:_DIGITS]}.yaml"
    # Hiera would interpolate %{...}.
    literal = {name: text.replace("%{", "%{literal('%')}{") for name, text in files}
    target.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump({"roost::hosts": hosts, "roost::condor_files": literal}), encoding="utf-8")
    return path


def write_sets(report_folder: Path) -> list[str]:
    """From all hosts' folders, so that a run with --limit keeps the others. Returns a line for the summary."""
    hosts_of: dict[_Files, list[str]] = {}
    for folder in sorted((report_folder / BY_HOST).glob("*/")):
        files = _files_in(folder)
        if files:
            hosts_of.setdefault(files, []).append(unquote(folder.name))
    target = report_folder / BY_SET
    written = set()
    for files, hosts in hosts_of.items():
        written.add(_write_set(target, files, hosts))
    for path in set(target.glob("[0-9a-f]" * _DIGITS + ".yaml")) - written:
        path.unlink()
    if not written:
        return []
    return [f"Hiera:  {counted(len(written), 'set')} of rendered files in {target}"]
