"""Each node runs in a host cgroup of its own, so that stopping it misses nothing and hits nothing else."""

from __future__ import annotations

import hashlib
import subprocess
from pathlib import Path

from .host import LabError, wait_for
from .node import Node


def _hierarchy() -> Path:
    for candidate in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")):
        if (candidate / "cgroup.controllers").exists():
            return candidate
    raise LabError("this machine has no cgroup v2 hierarchy mounted")


def cgroup_of(node: Node) -> Path:
    return _hierarchy() / f"roost-lab-{node.name}-{hashlib.sha256(bytes(node.folder)).hexdigest()[:8]}"


def launch(node: Node, *argv: str | Path) -> None:
    cgroup = cgroup_of(node)
    cgroup.mkdir()
    if not (cgroup / "cgroup.kill").exists():
        raise LabError("the lab needs Linux 5.14 or later")
    enter = 'echo $$ > "$0/cgroup.procs" && exec setsid --fork "$@"'
    with node.console.open("wb") as log:
        subprocess.run(["sh", "-c", enter, cgroup, *argv], stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)


def is_populated(node: Node) -> bool:
    return "populated 1" in (cgroup_of(node) / "cgroup.events").read_text()


def ensure_alive(node: Node) -> None:
    if not is_populated(node):
        raise LabError(f"{node.name} died while starting:\n{node.console.read_text(errors='replace')[-3000:]}")


def destroy(node: Node) -> None:
    cgroup = cgroup_of(node)
    if not cgroup.exists():
        return
    if is_populated(node):
        (cgroup / "cgroup.kill").write_text("1")
        wait_for(f"the processes of {node.name} to end", lambda: not is_populated(node))
    # find, because tests nest cgroups deeper than a path can be long.
    subprocess.run(["find", cgroup, "-depth", "-type", "d", "-delete"], check=True)
