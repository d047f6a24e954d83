"""Makes jobs end in each way on lab nodes of the image that is named, and keeps their logs in tests/cases."""

from __future__ import annotations

import sys

from lab import deaths, healthy_jobs, lifecycle
from lab.host import CHECKOUT
from lab.node import Node


def _keep(name: str, node: Node, jobs: dict[str, str]) -> None:
    version = node.run("condor_config_val CONDOR_VERSION")
    (CHECKOUT / f"tests/cases/{name}-{version}.tar.xz").write_bytes(deaths.packed_logs(node, jobs))


def record_deaths(image: str) -> None:
    with lifecycle.temporary("wn1", lifecycle.Spec(image, files=deaths.SITE), await_slots=False) as node:
        deaths.prepare(node)
        _keep("lab", node, deaths.plant_all(node))


def record_healthy_jobs(image: str) -> None:
    with lifecycle.temporary("wn1", lifecycle.Spec(image, files=healthy_jobs.SITE)) as node:
        _keep("healthy", node, healthy_jobs.plant_all(node))


def record_docker_jobs(image: str) -> None:
    """In a virtual machine, for its memory controller."""
    with lifecycle.temporary("wn1", lifecycle.Spec(f"{image}-docker", vm=True)) as node:
        _keep("docker", node, deaths.plant_in_docker(node))


if __name__ == "__main__":
    record_deaths(sys.argv[1])
    record_healthy_jobs(sys.argv[1])
    record_docker_jobs(sys.argv[1])
