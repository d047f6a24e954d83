"""A user with a home of their own, who knows nothing of the checkout's environment."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import jsonschema

from lab import container, inventory
from lab.host import CHECKOUT, LabError
from lab.node import Node, running_nodes


def check_schema(report: object) -> None:
    jsonschema.validate(report, json.loads((CHECKOUT / "docs/report.schema.json").read_text()))


class Stranger:
    def __init__(self, folder: Path, ansible: Path) -> None:
        self.folder, self.inventory = folder, inventory.path()
        self._inside: tuple[str, ...] = ()
        cache = {name: value for name, value in os.environ.items() if name == "PYTHONPYCACHEPREFIX"}
        self._environment = {
            "PATH": f"{ansible}:{os.environ['PATH']}",
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            **cache,
        }

    def run(self, *argv: str | Path, status: int = 0) -> str:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        argv = (*self._inside, *argv)
        done = subprocess.run(argv, cwd=self.folder, env=self._environment, text=True, check=False, **streams)
        if done.returncode != status or "[DEPRECATION" in done.stdout:
            raise LabError(f"{argv} exited with {done.returncode}:\n{done.stdout[-6000:]}")
        return str(done.stdout)

    def sit_beside(self, manager: Node) -> None:
        """On the pool's network, with ssh set up for its nodes by name."""
        self._inside = ("nsenter", "--target", str(container.init_pid(manager)), "--net")
        self._environment["_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS"] = "CLAIMTOBE"
        (self.folder / "ssh_config").write_text("".join(node.ssh_config.read_text() for node in running_nodes()))
        self._environment["ANSIBLE_SSH_ARGS"] = f"-F {self.folder}/ssh_config"
        self._environment["ANSIBLE_PIPELINING"] = "true"

    def use_bindings(self, series: str) -> None:
        """Those of an LTS series, such as 24.0, or else the newest."""
        self._environment["PYTHONPATH"] = "" if series == "newest" else str(CHECKOUT / f".work/bindings-{series}")

    def install(self, source: str) -> None:
        if source == "git":
            self.run("ansible-galaxy", "collection", "install", f"git+file://{self.clone()}")
        else:
            self.run("ansible-galaxy", "collection", "build", CHECKOUT)
            self.run("ansible-galaxy", "collection", "install", *self.folder.glob("roost-htcondor-*.tar.gz"))

    def clone(self) -> Path:
        """Of the files under test, which may be ahead of the checkout's last commit."""
        self.run("git", "init", "--quiet", "--initial-branch=main", "origin")
        git = ("git", "--git-dir=origin/.git", f"--work-tree={CHECKOUT}", "-c", "user.name=x", "-c", "user.email=x@x")
        self.run(*git, "add", "--all")
        self.run(*git, "commit", "--quiet", "--message=Test")
        self.run("git", "clone", "--quiet", "origin", "clone")
        return self.folder / "clone"

    def play(self, playbook: str, *arguments: str, status: int = 0) -> tuple[dict[str, Any], str]:
        """The hosts of the report, and the output."""
        path = self.folder / "roost-report/report.json"
        path.unlink(missing_ok=True)
        argv = ("ansible-playbook", "-i", str(self.inventory), f"roost.htcondor.{playbook}", *arguments)
        output = self.run(*argv, status=status)
        report = json.loads(path.read_text())
        check_schema(report)
        return report["hosts"], output
