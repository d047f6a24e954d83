"""Each distinct set of rendered files once, with its hosts, as data for Hiera."""

from __future__ import annotations

import hashlib
from pathlib import Path
from urllib.parse import unquote

import yaml

from ...module_utils._engine.base.text import counted

BY_HOST, BY_SET = "rendered", "rendered-sets"


def write_sets(report_folder: Path) -> list[str]:
    """From all hosts' folders, so that a run with --limit keeps the others. Returns a line for the summary."""
    hosts_of: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for folder in sorted((report_folder / BY_HOST).glob("*/")):
        files = tuple((path.name, path.read_text(encoding="utf-8")) for path in sorted(folder.glob("99-roost-*.conf")))
        if files:
            hosts_of.setdefault(files, []).append(unquote(folder.name))
    target, written = report_folder / BY_SET, set()
    for files, hosts in hosts_of.items():
        path = target / f"{hashlib.sha256(ascii(files).encode()).hexdigest()[:10]}.yaml"
        # Hiera would interpolate %{...}.
        literal = {name: text.replace("%{", "%{literal('%')}{") for name, text in files}
        target.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump({"roost::hosts": hosts, "roost::condor_files": literal}), encoding="utf-8")
        written.add(path)
    for path in set(target.glob("[0-9a-f]" * 10 + ".yaml")) - written:
        path.unlink()
    return [f"Hiera:  {counted(len(written), 'set')} of rendered files in {target}"] if written else []
