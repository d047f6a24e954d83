"""Carries jobs and facts from one step of a Molecule scenario to the next, which is another process."""

from __future__ import annotations

import pickle
from typing import Any

from .host import state_dir
from .node import Node

# What a role may write to. Lock files, logs and Ansible's own files are elsewhere.
_LISTING = (
    "find /etc /boot/grub /usr/local /var/lib/roost /var/lib/systemd/linger -xdev "
    r"\( -type f -exec stat -c '%n %a %U' {} + -exec md5sum {} + \) -o -printf '%p %m %l\n' 2>/dev/null | sort"
)


def keep(name: str, value: object) -> None:
    (state_dir() / f"{name}.memo").write_bytes(pickle.dumps(value))


def recall(name: str) -> Any:
    return pickle.loads((state_dir() / f"{name}.memo").read_bytes())


def files_of(node: Node) -> set[str]:
    """Without the counts of job ends, which the timer writes at its own pace, and which revert leaves."""
    lines = set(node.run(_LISTING).splitlines())
    job_ends = {line for line in lines if "/var/lib/roost/job-ends.json" in line}
    lines -= job_ends
    if job_ends and not any("/var/lib/roost/" in line for line in lines):
        return {line for line in lines if not line.startswith("/var/lib/roost ")}
    return lines
