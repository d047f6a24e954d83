"""The lab's command line: python -m lab."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import condor, engine, image, incidents, inventory, lifecycle, own_htcondor
from .demo import demo
from .host import LabError, require
from .node import Node, running_nodes

_INCIDENTS: dict[str, Callable[[Node], object]] = {
    "A": incidents.payload_kills_pilot,
    "B": incidents.killed_with_sibling,
    "C": lambda node: incidents.moved_by_systemd(condor.start_job(node)),
    "D": lambda node: incidents.blocked_cgroup(node, condor.start_job(node).base),
    "E": incidents.orphan,
}


def _node(name: str) -> Node:
    if Node(name) not in running_nodes():
        raise LabError(f"there is no node {name}: start it with 'up {name}'")
    return Node(name)


def _run(argv: list[str]) -> int:
    """Give the command a lab of its own, and take that down whatever becomes of the command."""
    require()
    if folder := own_htcondor.source():  # The command may change its directory.
        os.environ[own_htcondor.VARIABLE] = str(folder)
    state = tempfile.mkdtemp(prefix="roost-lab-", dir="/var/tmp")
    os.environ["ROOST_LAB_STATE"] = state
    inventory.write()
    child = subprocess.Popen(argv, start_new_session=True)
    try:
        return child.wait()
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(child.pid, number)
                child.wait(15)
        lifecycle.stop_all()
        shutil.rmtree(state)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lab", description=sys.modules[__package__ or "lab"].__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="build an image").add_argument("image", choices=image.IMAGES)
    up = commands.add_parser("up", help="start a node")
    up.add_argument("name")
    up.add_argument("--image", choices=image.IMAGES, default="trixie")
    up.add_argument("--vm", action="store_true", help="as a QEMU machine")
    up.add_argument("--cgroup-v1", action="store_true")
    up.add_argument("--grub", action="store_true", help="boot through GRUB")
    commands.add_parser("down", help="stop nodes, or all").add_argument("names", nargs="*")
    for name, text in (("ssh", "log in"), ("job", "start a job"), ("snapshot", "print what the audit sees")):
        commands.add_parser(name, help=text).add_argument("name")
    plant = commands.add_parser("plant", help="plant an incident")
    plant.add_argument("name")
    plant.add_argument("incident", choices=_INCIDENTS)
    commands.add_parser("demo", help="run the demo").add_argument("--report-dir", type=Path, required=True)
    commands.add_parser("run", help="run a command in a lab of its own").add_argument("argv", nargs="+")
    return parser


def _dispatch(given: argparse.Namespace) -> int:
    match given.command:
        case "build":
            print(image.root_file_system(given.image))
        case "up":
            lifecycle.start(given.name, lifecycle.Spec(given.image, given.vm, given.cgroup_v1, given.grub))
            print(inventory.path())
        case "down":
            for node in [_node(name) for name in given.names] or running_nodes():
                lifecycle.stop(node)
        case "ssh":
            return subprocess.call(_node(given.name).ssh_command())
        case "job":
            print(condor.start_job(_node(given.name)))
        case "plant":
            print(_INCIDENTS[given.incident](_node(given.name)))
        case "snapshot":
            print(json.dumps(engine.record_snapshot(_node(given.name)), separators=(",", ":")))
        case "demo":
            demo(given.report_dir)
        case "run":
            return _run(given.argv)
    return 0


def main() -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return _dispatch(_parser().parse_args())
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
