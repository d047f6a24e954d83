"""Plants the five incidents of docs/incidents.md on a running node."""

from __future__ import annotations

from . import condor
from .condor import Job
from .host import CHECKOUT
from .node import Node

DAEMON = "(setsid env -i sleep 9000 </dev/null >/dev/null 2>&1 & echo $! > daemon)"
PAYLOAD_KILLS_GROUP = "unshare -Urpf sh -c 'sh -c \"kill -9 0\"; echo alive > payload'"
SANDBOX = """
mkdir -p /srv/sandbox; cd /srv/sandbox; mkdir -p usr etc proc dev sys tmp var/tmp srv/jobs home/alice
for name in bin lib lib64; do ln -s usr/$name $name; done
touch etc/passwd etc/group etc/hosts etc/resolv.conf
"""
DROP_IN = "/etc/systemd/system/condor.service.d/site.conf"
NO_DELEGATION = {DROP_IN: "[Service]\nDelegate=no\n"}
EL9_LAYOUT = {DROP_IN: "[Service]\nDelegateSubgroup=\n"}


def daemon_of(job: Job) -> int:
    return int(job.note("daemon"))


def payload_kills_pilot(node: Node, payload: str = PAYLOAD_KILLS_GROUP) -> str:
    """Incident A. Returns the job's id. The job ends with code 0 if its pilot survives."""
    return condor.submit(node, f"{payload}\nexit 0")[0]


def killed_with_sibling(node: Node, user: str = "bob") -> Job:
    """Incident B: a site's clean-up kills by account when another job ends. Returns the victim."""
    queued = [condor.submit(node, user=user) for _ in range(2)]
    victim, sibling = (condor.await_start(node, *job) for job in queued)
    sibling.release(then=f"while pgrep -U {user} -f {sibling.folder}; do sleep 0.05; done; pkill -9 -U {user}")
    # If the init of its PID namespace is killed too, the victim goes back into the queue.
    node.wait_until(f"! condor_q -allusers {victim.id} -af JobStatus | grep -x 2")
    victim.remove()
    for job in (victim, sibling):
        condor.outcome(node, job.id, "ClusterId")
    return victim


def moved_by_systemd(job: Job) -> Job:
    """Incident C. Today's systemd no longer moves processes, so move them as it did."""
    job.node.run(
        "cd /sys/fs/cgroup; test -e cgroup.procs || cd memory\n"
        f"home=$(grep -E '^0::|:memory:' /proc/{job.starter_pid}/cgroup | cut -d: -f3- | grep condor | head -n 1)\n"
        f'for pid in $(cat ".{job.cgroup}/cgroup.procs"); do echo $pid > ".$home/cgroup.procs"; done'
    )
    return job


def blocked_cgroup(node: Node, base: str, slot: str = "slot1_8") -> str:
    """Incident D: a slot's leftover cgroup with an sshd child, which hands down whatever controllers there are."""
    path = f"{base}/condor_var_lib_condor_execute_{slot}@{node.name}"
    node.run(
        f"cd /sys/fs/cgroup; mkdir -p .{path}/sshd\n"
        f"for name in $(cat .{path}/cgroup.controllers); do echo +$name > .{path}/cgroup.subtree_control; done"
    )
    return path


def shut_out_job(node: Node) -> tuple[Job, str]:
    """Incident D as 23.0.8 has it: the slot's next job runs in the service, beside the cgroup that it could not enter.

    The lab's releases would clear that cgroup, so they are kept from touching it while that job starts.
    It needs an idle node with controllers. Returns the job and the cgroup.
    """
    earlier = condor.start_job(node)
    earlier.finish()
    node.wait_until(
        f"rmdir /sys/fs/cgroup{earlier.cgroup} /sys/fs/cgroup{earlier.tree}; ! ls /sys/fs/cgroup{earlier.tree}"
    )
    path = blocked_cgroup(node, earlier.base, "slot1_1")
    node.write("/etc/condor/config.d/50-no-cgroup", "BASE_CGROUP =\n")
    job = condor.start_job(node)
    node.run("rm /etc/condor/config.d/50-no-cgroup")
    return job, path


def orphan(node: Node, body: str = DAEMON, *, user: str = "alice", schedd: Node | None = None) -> Job:
    """Incident E: the job's starter is killed, and what the body started is left."""
    job = condor.start_job(node, body, user=user, schedd=schedd)
    job.kill_starter()
    return job


def over_its_memory(node: Node) -> str:
    """Returns the id of a job that has been held for that, and then removed."""
    job, _ = condor.submit(node, "exec dd if=/dev/zero of=/dev/null bs=400M count=1")
    node.wait_until(f"condor_q -allusers {job} -af HoldReason | grep -i memory")
    node.wait_until("journalctl -k | grep 'Memory cgroup out of memory'")
    node.run(f"condor_rm {job}")
    return job


def hung_mount(node: Node, point: str, unit: str = "hung", *also_unanswered: str) -> None:
    """A FUSE mount that answers no read. To stop the unit mends that."""
    node.write("/srv/hung_fuse.py", (CHECKOUT / "tests/nodes/on_node/hung_fuse.py").read_text())
    node.run(f"systemd-run -q --unit={unit} python3 /srv/hung_fuse.py {point} {' '.join(also_unanswered)}")
    node.wait_until(f"grep -q ' {point} ' /proc/mounts")
