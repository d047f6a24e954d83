"""Real Docker, and jobs in it, on nodes of the images that end in -docker."""

from __future__ import annotations

import json
from dataclasses import dataclass

from . import condor
from .host import LabError, wait_for
from .node import Node

IMAGE = "lab/busybox:1"
# Nothing listens there, so a pull fails without leaving the node.
UNREACHABLE_IMAGE = "127.0.0.1:5000/lab/missing:1"
# A node has no network to share, and a container's overlay cannot hold another.
_DAEMON = {"bridge": "none", "iptables": False, "ip6tables": False, "ip-forward": False, "storage-driver": "vfs"}
_SETTINGS = """
DOCKER = /usr/bin/docker
DOCKER_TRUST_LOCAL_IMAGES = true
DOCKER_NETWORKS = none
DOCKER_PERFORM_TEST = false
DOCKER_SKIP_IMAGE_ARCH_CHECK = true
"""
# The startd asks Docker only when it starts, so the image and the group must be there before it.
_PREPARE = f"""
usermod --append --groups docker condor
root=$(mktemp -d)
mkdir -m 1777 $root/tmp
mkdir $root/bin
cp /usr/bin/busybox $root/bin
chmod 755 $root
chroot $root /bin/busybox --install -s /bin
tar -cC $root . | docker import - {IMAGE}
rm -r $root
"""
_UNIT = """[Unit]
Requires=docker.service
After=docker.service
ConditionPathExists=!/var/lib/docker/lab-prepared
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -eu /etc/docker/lab-prepare
ExecStart=/bin/touch /var/lib/docker/lab-prepared
"""
FILES = {
    "/etc/docker/daemon.json": json.dumps(_DAEMON),
    "/etc/docker/lab-prepare": _PREPARE,
    "/etc/systemd/system/lab-docker.service": _UNIT,
    "/etc/systemd/system/docker.service.d/lab.conf": "[Unit]\nWants=lab-docker.service\n",
    "/etc/systemd/system/condor.service.d/lab-docker.conf": "[Unit]\nAfter=lab-docker.service\n",
    "/etc/condor/config.d/12-lab-docker": _SETTINGS,
}
_AWAIT_RELEASE = "touch /tmp/started; until test -e /tmp/release; do sleep 0.2; done"


@dataclass(frozen=True)
class Container:
    node: Node
    id: str
    name: str
    pid: int
    """Of its first process, as the node sees it."""
    cgroup: str

    def is_running(self) -> bool:
        return self.id in self.node.run("docker ps --quiet --no-trunc")


@dataclass(frozen=True)
class DockerJob:
    node: Node
    id: str
    container: Container
    starter_pid: int

    def finish(self) -> int:
        """Let the job end. Return its exit code, which counts only if it was started exactly once."""
        self.node.run(f"touch /proc/{self.container.pid}/root/tmp/release")
        starts, code = condor.outcome(self.node, self.id, "NumJobStarts", "ExitCode")
        if starts != "1" or not code.isdigit():
            raise LabError(f"job {self.id} was disturbed: {starts} starts, exit code {code}")
        self.node.wait_until(f"test ! -e /proc/{self.starter_pid}")
        return int(code)


def _inspect(node: Node, name: str) -> Container:
    (found,) = json.loads(node.run(f"docker inspect {name}"))
    pid = found["State"]["Pid"]
    cgroup = node.run(f"sed -n 's/^0:://p' /proc/{pid}/cgroup")
    return Container(node, found["Id"], found["Name"].lstrip("/"), pid, cgroup)


def queue(node: Node, script: str, *, image: str = IMAGE, user: str = "alice", more: str = "") -> str:
    """A job that runs the script, which has no quotes, at most once. Returns its id."""
    description = (
        f"universe = docker\ndocker_image = {image}\ndocker_network_type = none\nexecutable = /bin/sh\n"
        f"arguments = \"-c '{script}'\"\ntransfer_executable = false\nshould_transfer_files = yes\n"
        "request_memory = 64\nrequest_disk = 1024\n"
        f"requirements = NumShadowStarts =?= undefined || NumShadowStarts == 0\n{more}\nqueue\n"
    )
    return condor.queue(node, description, user)


def start_job(node: Node, body: str = "true", *, user: str = "alice", more: str = "") -> DockerJob:
    """A job that runs the shell commands in body and then waits to be released."""
    job = queue(node, f"{body}; {_AWAIT_RELEASE}", user=user, more=more)
    listing = f"docker ps --format '{{{{.Names}}}}' --filter name=HTCJob{job.replace('.', '_')}_"
    container = _inspect(node, wait_for(f"the container of job {job}", lambda: node.run(listing), timeout=300))
    node.wait_until(f"test -e /proc/{container.pid}/root/tmp/started")
    return DockerJob(node, job, container, int(container.name.rpartition("_PID")[2]))


def run_container(node: Node, name: str, options: str = "") -> Container:
    """One that HTCondor did not make."""
    node.run(f"docker run --detach --network=none --name={name} {options} {IMAGE} /bin/sleep 86400")
    return _inspect(node, name)
