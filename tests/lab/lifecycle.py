"""Starting and stopping nodes."""

from __future__ import annotations

import contextlib
import re
import shutil
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import condor, container, docker, enclosure, inventory, machine
from .host import LabError, progress, require, wait_for
from .node import Node, running_nodes

_BYTECODE_CACHE = {
    "/usr/lib/python3/dist-packages/lab_bytecode.py": (Path(__file__).parent / "on_node/lab_bytecode.py").read_text(),
    "/usr/lib/python3/dist-packages/lab_bytecode.pth": "import lab_bytecode; lab_bytecode.install()\n",
}


@dataclass(frozen=True)
class Spec:
    image: str = "trixie"
    vm: bool = False
    cgroup_v1: bool = False
    grub: bool = False
    arguments: str = ""
    """Further ones for a virtual machine's kernel."""
    files: dict[str, str] = field(default_factory=dict)
    """Path and content of files that HTCondor must find when it starts."""
    stock_python: bool = False
    """Without the bytecode cache, as a benchmark of Ansible's tasks needs it."""


def start(name: str, spec: Spec, *, await_slots: bool = True) -> Node:
    require()
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,23}", name):
        raise LabError(f"{name!r} is no node name: use up to 24 lower-case letters, digits and dashes")
    if (spec.cgroup_v1 or spec.grub) and not spec.vm:
        raise LabError("cgroup v1 and GRUB need a virtual machine")
    node = Node(name)
    if node.folder.exists():
        raise LabError(f"the node {name} exists already: stop it first")
    node.folder.mkdir(parents=True, mode=0o700)
    try:
        with progress(f"starting {name} ({spec.image}, {'virtual machine' if spec.vm else 'container'})"):
            _boot(node, spec)
            if await_slots:
                condor.await_slots(node)
        inventory.write()
    except BaseException:
        stop(node)
        raise
    return node


def _boot(node: Node, spec: Spec) -> None:
    files = spec.files if spec.stock_python else {**_BYTECODE_CACHE, **spec.files}
    if spec.image.endswith("-docker"):
        files = {**docker.FILES, **files}
    if spec.vm:
        machine.boot(node, spec.image, files, cgroup_v1=spec.cgroup_v1, grub=spec.grub, further=spec.arguments)
    else:
        container.boot(node, spec.image, files)

    def answers() -> bool:
        enclosure.ensure_alive(node)
        return node.succeeds("test ! -e /run/nologin")

    wait_for(f"ssh on {node.name}", answers, timeout=600)


def stop(node: Node) -> None:
    # A second Ctrl-C must not leave half a node.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        node.disconnect()
        enclosure.destroy(node)
        shutil.rmtree(node.folder, ignore_errors=True)
        inventory.write()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def stop_all() -> None:
    for node in running_nodes():
        stop(node)


@contextlib.contextmanager
def temporary(name: str, spec: Spec, *, await_slots: bool = True) -> Iterator[Node]:
    node = start(name, spec, await_slots=await_slots)
    try:
        yield node
    finally:
        stop(node)
