"""Runs the collection against lab nodes, as a user would."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import inventory
from .host import CHECKOUT, LabError, state_dir
from .node import Node

NEWEST = Path(sys.executable).parent
OLDEST = CHECKOUT / ".work/oldest-ansible/bin"
# Tests read Ansible's output, so it must not depend on the caller. On a colour terminal Molecule forces colour.
_PLAIN_OUTPUT = (
    "env",
    "ANSIBLE_FORCE_COLOR=false",
    "ANSIBLE_STDOUT_CALLBACK=default",
    "ANSIBLE_CALLBACK_RESULT_FORMAT=json",
    "ANSIBLE_VERBOSITY=0",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS=false",
)


def report_dir() -> Path:
    return state_dir() / "report"


def forget_unfinished_rollouts() -> None:
    """Between tests with different nodes. The next rollout would find the earlier nodes lost."""
    (report_dir() / "rollout.json").unlink(missing_ok=True)


def last_report(folder: Path | None = None) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(((folder or report_dir()) / "report.json").read_text())
    return report


def reports_of(playbook: str) -> list[dict[str, Any]]:
    """From the dated copies, oldest first."""
    copies = sorted(report_dir().glob(f"report-*-{playbook}*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [json.loads(path.read_text()) for path in copies]


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    report: dict[str, Any]

    def host(self, node: Node) -> dict[str, Any]:
        part: dict[str, Any] = self.report["hosts"][node.name]
        return part


def _program(path: Path) -> list[str]:
    return [*_PLAIN_OUTPUT, str(path), "-i", str(inventory.path())]


def command(playbook: str, *arguments: str, ansible: Path = NEWEST, **variables: Any) -> list[str]:
    extra = {"roost_report_dir": str(report_dir())} | {f"roost_{name}": value for name, value in variables.items()}
    name = playbook if "/" in playbook else f"roost.htcondor.{playbook}"
    return [*_program(ansible / "ansible-playbook"), name, "-e", json.dumps(extra), *arguments]


def run(playbook: str, *arguments: str, ansible: Path = NEWEST, status: int | None = 0, **variables: Any) -> Run:
    """Variables are given without their roost_ prefix. Any exit status but the expected one raises."""
    argv = command(playbook, *arguments, ansible=ansible, **variables)
    path = report_dir() / "report.json"
    before = path.stat().st_mtime_ns if path.exists() else None
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if status is not None and done.returncode != status:
        raise LabError(f"{playbook} exited with {done.returncode}:\n{done.stdout[-6000:]}")
    written = path.exists() and path.stat().st_mtime_ns != before
    return Run(done.returncode, done.stdout, last_report() if written else {})


def module(
    node: Node, name: str, options: Mapping[str, Any] | None = None, *arguments: str, ansible: Path = NEWEST
) -> dict[str, Any]:
    """One module's result, also if it failed."""
    argv = [*_program(ansible / "ansible"), node.name, "-m", f"roost.htcondor.{name}"]
    argv += ["-a", json.dumps(options)] if options else []
    done = subprocess.run([*argv, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    _, found, text = done.stdout.rpartition(" => {")
    if not found:
        raise LabError(f"{name} gave no result:\n{done.stdout}{done.stderr}")
    result: dict[str, Any] = json.JSONDecoder().raw_decode("{" + text)[0]
    return {"failed": done.returncode != 0, **result}
