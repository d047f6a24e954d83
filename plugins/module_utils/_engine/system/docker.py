"""The client for Docker."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..model.node import Config, Container
from .deadline import Deadline

_LISTING = ("ps", "--no-trunc", "--filter=label=org.htcondorproject=True", "--format={{.ID}} {{.Names}} {{.Mounts}}")
_ROW = re.compile(r"^([0-9a-f]{64}) (HTCJob([0-9]+)_([0-9]+)_[\w.-]*_PID([0-9]+)) (.*)$", re.MULTILINE)


def parse_containers(listing: str) -> tuple[Container, ...]:
    containers = []
    for container_id, name, cluster, proc, starter, mounts in _ROW.findall(listing):
        has_sandbox = f"dir_{starter}" in re.split("[/,]", mounts)
        containers.append(Container(container_id, name, f"{cluster}.{proc}", int(starter), has_sandbox))
    return tuple(containers)


class Docker(NamedTuple):
    """It acts on whole ids only. Docker reuses a name, but never an id."""

    deadline: Deadline
    program: str

    @classmethod
    def of(cls, deadline: Deadline, config: Config | None) -> Docker:
        """HTCondor's setting may begin with sudo, which root does not need."""
        if config and (words := config.get("DOCKER").value.split()):
            return cls(deadline, words[-1])
        return cls(deadline, "docker")

    def running(self) -> tuple[Container, ...]:
        return parse_containers(self.deadline.output(self.program, *_LISTING))

    def terminate_container(self, container: Container) -> None:
        self.deadline.change(self.program, "kill", "--signal=TERM", container.id)

    def remove_container(self, container: Container) -> None:
        """As the startd does after each starter."""
        self.deadline.change(self.program, "rm", "--force", "--volumes", container.id)
