"""Real jobs on lab nodes."""

from __future__ import annotations

from dataclasses import dataclass

from .host import LabError, wait_for
from .node import Node

JOBS = "/srv/jobs"

# A job waits to be released, not for a time, so a test decides when it ends.
_SCRIPT = """#!/bin/sh
cd {folder}
cgroup=$(grep -E '^0::|:memory:' /proc/self/cgroup | {pick} -n 1 | cut -d: -f3-)
echo "$$ $PPID $cgroup" > where.new
{body}
mv where.new where
read -r word < release
"""


@dataclass(frozen=True)
class Job:
    node: Node
    schedd: Node
    id: str
    folder: str
    pid: int
    starter_pid: int
    """Both as the job sees them, so under USE_PID_NAMESPACES they are not the node's."""
    cgroup: str

    @property
    def tree(self) -> str:
        """The top of its cgroups."""
        return self.cgroup.rpartition("/")[0] if self.cgroup.endswith(".scope") else self.cgroup

    @property
    def base(self) -> str:
        return self.tree.rpartition("/")[0]

    def note(self, name: str) -> str:
        """What the job's body wrote to a file of that name."""
        return self.node.run(f"cat {self.folder}/{name}")

    def release(self, then: str = "") -> None:
        self.node.run(f"timeout 60 sh -c 'echo go > {self.folder}/release'\n{then}")

    def finish(self) -> int:
        """Let the job end. Return its exit code, which counts only if it was started exactly once."""
        self.release()
        starts, code = outcome(self.schedd, self.id, "NumJobStarts", "ExitCode")
        if starts != "1" or not code.isdigit():
            raise LabError(f"job {self.id} was disturbed: {starts} starts, exit code {code}")
        self.node.wait_until(f'test "$(cat /proc/{self.starter_pid}/comm)" != condor_starter')
        return int(code)

    def kill_starter(self) -> None:
        """Leave the job's processes behind, and wait until the slot is given up."""
        self.node.run(f"kill -KILL {self.starter_pid}")
        self.node.wait_until(f"test ! -e /proc/{self.starter_pid}")
        # The schedd can lose track of a job that is removed while its shadow looks for the starter.
        self.schedd.run(f"condor_rm {self.id} || true; condor_rm -forcex {self.id} || true")
        self.remove()

    def remove(self) -> None:
        self.schedd.run(f"condor_rm {self.id} || true")
        self.schedd.wait_until(f'test -z "$(condor_q -allusers {self.id} -af ClusterId)"')


def await_slots(node: Node, asking: Node | None = None) -> None:
    """Wait until the startd that runs now is in the collector, and the schedd answers."""
    # By its real uid, since it keeps changing the effective one.
    age = "ps -o etimes= -p $(pgrep -o -U root,condor -x condor_startd)"
    asked = f"now=$(date +%s) && age=$({age}) && echo $((now - age - 2)) || true"
    started = int(wait_for(f"a startd on {node.name}", lambda: node.run(f"({asked}) 2>/dev/null"), timeout=600))
    wanted = f'Machine == "{node.name}" && DaemonStartTime >= {started}'
    (asking or node).wait_until(f"condor_status -constraint '{wanted}' -af Name | grep -q . && condor_q", timeout=600)


def restart(node: Node, asking: Node | None = None) -> None:
    """Evicts every job, as it does on a real node."""
    node.run("systemctl daemon-reload; systemctl reset-failed; systemctl restart condor")
    await_slots(node, asking)


def reboot(node: Node) -> None:
    boot = node.run("cat /proc/sys/kernel/random/boot_id")
    node.attempt("systemctl reboot")
    node.disconnect()
    node.wait_until(f"test ! -e /run/nologin && ! grep {boot} /proc/sys/kernel/random/boot_id", timeout=600)
    await_slots(node)


def as_user(user: str) -> str:
    return f"setpriv --reuid={user} --regid={user} --init-groups --reset-env"


def queue(schedd: Node, description: str, user: str = "alice") -> str:
    """Submit a description as it stands, and return the id of its first job."""
    return schedd.run(f"cd /home/{user}; {as_user(user)} condor_submit -terse", description).split()[0]


def queue_shell(schedd: Node, script: str, count: int = 1, user: str = "alice", more: str = "") -> str:
    """Jobs that need nobody to release them. Returns their cluster."""
    description = (
        f"executable = /bin/sh\narguments = \"-c '{script}'\"\ntransfer_executable = false\nrequest_memory = 64\n"
        f"request_disk = 1024\nshould_transfer_files = yes\n{more}\nqueue {count}\n"
    )
    return queue(schedd, description, user).partition(".")[0]


def await_queue(schedd: Node, cluster: str) -> None:
    """Until each of its jobs has left the queue or is held."""
    schedd.wait_until(f"! condor_q -allusers {cluster} -af JobStatus | grep -vx 5")


def outcome(schedd: Node, job_id: str, *attributes: str) -> list[str]:
    query = f"condor_history -limit 1 {job_id} -af {' '.join(attributes)}"
    return wait_for(f"job {job_id} to end", lambda: schedd.run(query), timeout=300).split()


def submit(
    node: Node, body: str = "", *, user: str = "alice", more: str = "", schedd: Node | None = None
) -> tuple[str, str]:
    """Queue a job that runs the shell commands in body and then waits to be released. Returns its id and folder."""
    folder, pick = node.run(
        f"mkdir -p {JOBS}; d=$(mktemp -d -p {JOBS}); chmod 777 $d; mkfifo -m 666 $d/release; echo $d; "
        "test -e /sys/fs/cgroup/cgroup.procs && echo tail || echo head"
    ).split()
    node.write(f"{folder}/job", _SCRIPT.format(folder=folder, body=body, pick=pick), "755")
    description = (
        f"executable = {folder}/job\ntransfer_executable = false\nrequest_memory = 128\nrequest_disk = 1024\n"
        f"should_transfer_files = {'yes' if schedd else 'no'}\n"
        f'requirements = TARGET.Machine == "{node.name}" && NumJobStarts == 0\n{more}\nqueue\n'
    )
    return queue(schedd or node, description, user), folder


def await_start(node: Node, job_id: str, folder: str, schedd: Node | None = None) -> Job:
    where = wait_for(f"job {job_id} to start", lambda: node.run(f"cat {folder}/where || true"), timeout=180)
    pid, starter_pid, cgroup = where.split(maxsplit=2)
    return Job(node, schedd or node, job_id, folder, int(pid), int(starter_pid), cgroup)


def start_job(node: Node, body: str = "", *, user: str = "alice", more: str = "", schedd: Node | None = None) -> Job:
    return await_start(node, *submit(node, body, user=user, more=more, schedd=schedd), schedd)
