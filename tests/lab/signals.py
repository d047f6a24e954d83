"""What a job's signals do on a node with the fence."""

from __future__ import annotations

from collections.abc import Callable

from . import condor
from .incidents import DAEMON
from .node import Node

_PILOT = """
mv where.new where; read -r word < release
{namespace} sh -c 'sh -c "touch started; kill -9 0"; touch payload-lived'
timeout -s KILL 1 sh -c 'sleep 900 & wait'; echo $? > outer-timeout
{namespace} sh -c 'timeout -s KILL 1 sh -c "sleep 900 & wait"; echo $? > inner-timeout'
(trap 'touch resized; exit' WINCH; touch trapped; while sleep 0.1; do :; done) &
until test -e trapped; do sleep 0.1; done
{namespace} sh -c 'kill -WINCH 0'; wait
exit 0
"""
UNSHARE = "unshare -Urpf sh -c '\"$@\"; :' init"
UNHARMED = {
    "pilot": ["1", "0"],
    "files": ["resized", "started"],
    "timeouts": ["137", "137"],
    "removed": True,
    "cleaned up": True,
}


def experience(
    node: Node, meanwhile: Callable[[], object] = lambda: None, namespace: str = UNSHARE
) -> dict[str, object]:
    """Incident A's pilot is started before meanwhile() and set off after it. A fence gives UNHARMED."""
    queued = [
        condor.submit(node, body) for body in (_PILOT.format(namespace=namespace), f"{DAEMON}\n{namespace} sleep 901 &")
    ]
    pilot, other = (condor.await_start(node, *job) for job in queued)
    meanwhile()
    pilot.release()
    other.remove()
    outcome = condor.outcome(node, pilot.id, "NumJobStarts", "ExitCode")
    node.wait_until(
        f"test ! -e /sys/fs/cgroup{other.cgroup} || grep 'populated 0' /sys/fs/cgroup{other.cgroup}/cgroup.events"
    )
    return {
        "pilot": outcome,
        "files": node.run(f"cd {pilot.folder}; ls payload-lived resized started 2>/dev/null || true").split(),
        "timeouts": node.run(f"cat {pilot.folder}/*-timeout || true").split(),
        "removed": condor.outcome(node, other.id, "JobStatus") == ["3"],
        "cleaned up": not node.succeeds("pgrep -f '^sleep 90[01]$'"),
    }
