"""Real deaths by signal, each with the sender that explain has to name."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from . import condor, engine
from .incidents import PAYLOAD_KILLS_GROUP
from .node import Node

RECORD = "/var/lib/roost/signals.jsonl"
KILL_CHILDREN = "/srv/kill_children"
SECRET = "hunter2"
_SLOTS = 7
_READY = "mv where.new where"
_THREADS = (
    "import ctypes, os, threading, time; "
    "[threading.Thread(target=time.sleep, args=[9000]).start() for _ in range(8)]; os.rename('where.new', 'where')"
)
_HOSTILE = r"""
import os, shutil
path = b'/srv/{{7*7}}<b>"\n\xff\x1b'
shutil.copy('/bin/dash', path)
os.execv(path, ['x', '-c', 'kill -9 PID', '--password=SECRET'])
""".replace("SECRET", SECRET)
# The job's own file is read again and again into a cache that is too small for it.
_THRASH = "mv where.new where; head -c 40M /dev/urandom > big; sync big; while cat big > /dev/null; do :; done"
_OOMD = """
mkdir -p /run/systemd/oomd.conf.d
printf '[OOM]\\nDefaultMemoryPressureDurationSec=1\\n' > /run/systemd/oomd.conf.d/lab.conf
echo 4M > /sys/fs/cgroupTREE/memory.high
systemctl set-property --runtime condor.service ManagedOOMMemoryPressure=kill ManagedOOMMemoryPressureLimit=1%
systemctl start systemd-oomd
while test -e /proc/PID; do sleep 1; done
systemctl stop systemd-oomd.socket systemd-oomd
systemctl set-property --runtime condor.service ManagedOOMMemoryPressure=auto
"""


def in_unit(unit: str, command: str) -> str:
    return f"systemd-run --quiet --wait --unit={unit} {command}"


class Killing(NamedTuple):
    cause: str
    says: str
    """A pattern for the exit's summary. JOB stands for the job's id."""
    body: str = ""
    act: str = ""
    """What root then does. PID, STARTER, TREE and JOB stand for the job's."""
    user: str = "alice"


COMMON = {
    "group-kill": Killing("process-group-kill", r"sh in the job itself \(alice.* out of its PID", PAYLOAD_KILLS_GROUP),
    "plain-group-kill": Killing(
        "process-group-kill", r"sh in the job itself .* whole process group$", "sh -c 'kill -9 0'"
    ),
    "unit": Killing(
        "killed-from-outside",
        r"signal 9 .*pkill in epilogue.service \(root",
        f"{_READY}; exec sleep 9001",
        in_unit("epilogue", "sh -c 'until pkill -9 -xf \"sleep 9001\"; do sleep 1; done'"),
    ),
    "script-143": Killing(
        "killed-from-outside",
        r"status 143.*pkill in login session \w+ of root .* its process sleep",
        f"{_READY}; sleep 9002; exit $?",
        "until pkill -xf 'sleep 9002'; do sleep 1; done",
    ),
    "script-137-with-a-helper": Killing(
        "killed-from-outside",
        r"status 137.*pkill in reaper.service .* its process sleep",
        f"tail -f /dev/null & {_READY}; sleep 9003; status=$?; kill -9 $!; wait; exit $status",
        in_unit("reaper", "sh -c 'until pkill -9 -xf \"sleep 9003\"; do sleep 1; done'"),
    ),
    "caught": Killing(
        "killed-from-outside",
        r"status 143.*kill in polite.service",
        "trap 'exit 143' TERM",
        in_unit("polite", "kill PID"),
    ),
    "raised-again": Killing(
        "killed-from-outside",
        r"signal 15 .*kill in firm.service",
        "trap 'trap - TERM; kill $$' TERM",
        in_unit("firm", "kill PID"),
    ),
    "fault": Killing("crashed", "kernel killed it for a fault", 'exec perl -e \'unpack "p", pack "Q", 8\''),
    "abort": Killing("crashed", "perl in the job itself raised signal 6", "exec perl -MPOSIX -e abort"),
    "cpu-limit": Killing("resource-limit", "limit of CPU time", "ulimit -t 1; while :; do :; done"),
    "file-limit": Killing("resource-limit", "limit of file size", "ulimit -f 1; exec head -c 9000 /dev/zero > big"),
    "time-out": Killing(
        "killed-by-itself", "status 137.*timeout in the job itself", "timeout -s KILL 1 sleep 90; exit $?"
    ),
    "removed": Killing("removed-or-evicted", r"condor_starter in condor.service \(root", act="condor_rm JOB"),
    "threads": Killing(
        "killed-from-outside",
        r"signal 15 .*kill in threads.service",
        f'exec python3 -c "{_THREADS}"',
        in_unit("threads", "kill PID"),
    ),
    "threads-without-the-first": Killing(
        "killed-from-outside",
        r"signal 9 .*kill in headless.service",
        f'exec python3 -c "{_THREADS}; ctypes.CDLL(None).pthread_exit(0)"',
        "until grep -q 'State:.Z' /proc/PID/status; do sleep 1; done; " + in_unit("headless", "kill -9 PID"),
    ),
    "pidfd": Killing(
        "killed-from-outside",
        r"signal 10 .*python3 in modern.service .* killed it$",
        act=in_unit("modern", "python3 -c 'import os, signal; signal.pidfd_send_signal(os.pidfd_open(PID), 10)'"),
    ),
    "all-of-an-account": Killing(
        "killed-from-outside",
        r"sh in sweep.service \(bob.* with every process that it may signal",
        act=in_unit("sweep", "--uid=bob sh -c 'kill -9 -1'"),
        user="bob",
    ),
    "broken-pipe": Killing(
        "killed-by-kernel",
        "pipe that nobody reads",
        "exec env --default-signal=PIPE perl -e 'pipe R, W; close R; syswrite W, 1'",  # HTCondor's jobs ignore it.
    ),
    "at": Killing("killed-from-outside", "sh in a cron or at job of root", act="echo 'kill -9 PID' | at now"),
    "hostile-name": Killing(
        "killed-from-outside", "<hidden> in login session", act=f"python3 -c {shlex.quote(_HOSTILE)}"
    ),
    "starter": Killing(
        "starter-died", "kill in careless.service .* its starter", act=in_unit("careless", "kill -9 STARTER")
    ),
    "memory": Killing(
        "memory-limit", "kernel killed it for lack of memory", "exec dd if=/dev/zero of=/dev/null bs=400M"
    ),
}
ON_CGROUP_V2 = {
    "cgroup-kill": Killing(
        "killed-from-outside",
        r"sh in login session \w+ of root .* with its whole cgroup",
        act="echo 1 > /sys/fs/cgroupTREE/cgroup.kill",
    ),
}
SLOW = {
    "cron": Killing(
        "killed-from-outside",
        r"sh in a cron or at job of root .*started by cron",
        act="echo '* * * * * root rm /etc/cron.d/lab; kill -9 PID' > /etc/cron.d/lab",
    ),
    "oomd": Killing("systemd-oomd", "systemd-oomd in systemd-oomd.service .* killed it", _THRASH, _OOMD),
}
HEALTHY = {
    "plain": "exit 0",
    "own-code": "exit 3",
    "kills-its-helpers": "sleep 90 & kill -9 $!; sleep 90 & kill $!; wait; timeout 1 sleep 90; exit 0",
    "broken-pipe": "yes | head -n 1; exit 0",
    "leaves-a-daemon": "(setsid sleep 9000 &); exit 0",
}


def await_ends(node: Node, jobs: Iterable[str]) -> None:
    """A job that is held, or has lost its starter, is removed."""
    listed = " ".join(jobs)
    status = f"condor_q -allusers {listed} -af JobStatus NumShadowStarts"
    node.wait_until(f"! {status} | grep -E '^(2|6|1 (0|undefined))'", timeout=600)
    node.run(f"condor_rm {listed} || true")
    node.wait_until(f'test -z "$({status})"')


def _act(node: Node, job_id: str, folder: str, killing: Killing) -> None:
    job = condor.await_start(node, job_id, folder)
    script = killing.act
    for name, value in (("PID", job.pid), ("STARTER", job.starter_pid), ("TREE", job.tree), ("JOB", job.id)):
        script = script.replace(name, str(value))
    node.run(script)


def carry_out(node: Node, killings: dict[str, Killing]) -> dict[str, str]:
    """By name, the id of each job. They run side by side."""
    jobs = {}
    names = list(killings)
    for first in range(0, len(names), _SLOTS):
        batch = {name: killings[name] for name in names[first : first + _SLOTS]}
        brief = "job_lease_duration = 30"
        queued = {name: condor.submit(node, one.body, user=one.user, more=brief) for name, one in batch.items()}
        for name, killing in batch.items():
            jobs[name] = queued[name][0]
            if killing.act:
                _act(node, *queued[name], killing)
        await_ends(node, [job for job, _ in queued.values()])
    return jobs


def exits_by_job(node: Node) -> dict[str, dict[str, Any]]:
    return {one["job"]: one for one in engine.explain(node)["exits"]}


def install_kill_children(node: Node) -> None:
    """In C, since the cost of an interpreter's fork would hide that of the recorder."""
    built = node.folder / "kill_children"
    subprocess.run(
        ["clang", "-O2", "-static", "-o", built, Path(__file__).parent / "on_node/kill_children.c"], check=True
    )
    node.write(KILL_CHILDREN, built.read_bytes(), "755")
