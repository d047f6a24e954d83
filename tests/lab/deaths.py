"""Real jobs that end in each way that explain knows, on a node that has its own schedd."""

from __future__ import annotations

import json
import lzma
from collections.abc import Callable

from . import condor, docker
from .node import Node

EVENT_LOG = "/home/alice/job.log"
_BRIEF = "job_lease_duration = 20"
_LOGGED = f"log = {EVENT_LOG}"
_WRAPPER = """#!/bin/sh
case $* in *unlucky*)
    chmod 755 "$_CONDOR_SCRATCH_DIR"
    echo 'scratch space is full' > "$_CONDOR_WRAPPER_ERROR_FILE"
    exit 0
esac
exec "$@"
"""
_POLICY = """
PREEMPT = TARGET.Unwanted =?= true && Activity == "Busy" && time() - JobStart > 2
WANT_HOLD = TARGET.ToBeHeld =?= true
WANT_HOLD_REASON = "the site does not allow this"
POLLING_INTERVAL = 1
CLAIM_WORKLIFE = 0
KILLING_TIMEOUT = 5
USER_JOB_WRAPPER = /srv/wrapper
"""
SITE = {"/etc/condor/config.d/40-site": _POLICY}


def prepare(node: Node) -> None:
    """The node must have been started with SITE."""
    node.write("/srv/wrapper", _WRAPPER, "755")
    node.write("/srv/no-interpreter", "#!/usr/bin/python2\n", "755")
    condor.restart(node)


def _is_over(node: Node, job: str) -> None:
    node.wait_until(f"condor_q -allusers {job} -af JobStatus NumShadowStarts | (! grep -E '^(2|6|1 (0|undefined))')")
    node.run(f"condor_rm {job} || true")


def _queue(node: Node, lines: str) -> str:
    common = "request_memory = 64\nrequest_disk = 1024\nshould_transfer_files = yes\ntransfer_executable = false\n"
    once = "requirements = NumShadowStarts =?= undefined || NumShadowStarts == 0"
    return condor.queue(node, f"{common}{once}\n{_LOGGED}\n{lines}\nqueue\n")


def _shell(node: Node, script: str, more: str = "") -> str:
    return _queue(node, f"executable = /bin/sh\narguments = \"-c '{script}'\"\n{more}")


def _missing_input(node: Node) -> str:
    node.write("/home/alice/events.dat", "")
    job = _shell(node, "true", "transfer_input_files = events.dat\nhold = true")
    node.run(f"rm /home/alice/events.dat; condor_release {job}")
    return job


_UNAIDED: dict[str, Callable[[Node], str]] = {
    "good": lambda node: _shell(node, "true"),
    "own-code": lambda node: _shell(node, "exit 3"),
    "crash": lambda node: _shell(node, "kill -SEGV $$"),
    "hidden-kill": lambda node: _shell(node, "sleep 9 & kill -9 $!; wait $!"),
    "missing-input": _missing_input,
    "missing-stdin": lambda node: _shell(node, "true", "input = /srv/gone\ntransfer_input = false"),
    "missing-output": lambda node: _shell(node, "true", "transfer_output_files = result.root\n" + _BRIEF),
    "wrapper-error": lambda node: _shell(node, "true unlucky"),
    "policy-hold": lambda node: _shell(node, "sleep 900", "+Unwanted = true\n+ToBeHeld = true"),
    "preempted": lambda node: _shell(node, "sleep 900", "+Unwanted = true"),
}
_BY_HAND = {
    "removed": "condor_rm {job.id}",
    "held": "condor_hold {job.id}",
    "killed": "kill -9 {job.pid}",
    "starter-killed": "kill -9 {job.starter_pid}",
}


def _settle(node: Node, jobs: dict[str, str]) -> dict[str, str]:
    for job in jobs.values():
        _is_over(node, job)
    # On 23.9.6 the starter of a held Docker job waits for its shadow for ever.
    node.wait_until("! pkill -KILL -O 25 -x condor_starter && ! pgrep -x condor_starter -r S,R,D")
    return jobs


def _with_setting(node: Node, setting: str, start: Callable[[], str]) -> str:
    """Each starter reads the files anew."""
    node.write("/etc/condor/config.d/50-once", f"{setting}\n")
    job = _settle(node, {"": start()})[""]
    node.run("rm /etc/condor/config.d/50-once")
    return job


def _killed(node: Node) -> str:
    job = condor.start_job(node)
    node.run(f"kill -9 {job.pid}")
    return job.id


def _shadow_lost(node: Node) -> str:
    job = condor.start_job(node, more=_BRIEF)
    node.run("pkill -STOP -x condor_schedd; pkill -9 -x condor_shadow")
    job.release()
    node.wait_until(f"test ! -e /proc/{job.starter_pid}")
    node.run(f"pkill -CONT -x condor_schedd; condor_rm {job.id}; condor_rm -forcex {job.id} || true")
    return job.id


def _service_killed(node: Node) -> str:
    job = condor.start_job(node)
    node.run("systemctl kill --signal=SIGKILL condor")
    node.wait_until(f"journalctl -u condor | grep 'Main process exited' && test ! -e /proc/{job.starter_pid}")
    return job.id


def plant_all(node: Node) -> dict[str, str]:
    """By kind, the job's id. HTCondor is dead afterwards."""
    jobs = {kind: start(node) for kind, start in _UNAIDED.items()}
    _settle(node, jobs)
    queued = {kind: condor.submit(node, more=_LOGGED) for kind in _BY_HAND}
    for kind, command in _BY_HAND.items():
        job = condor.await_start(node, *queued[kind])
        node.run(command.format(job=job))
        jobs[kind] = job.id
    node.run(f"condor_rm {jobs['starter-killed']}; condor_rm -forcex {jobs['starter-killed']} || true")
    _settle(node, jobs)
    jobs["vacated"] = condor.start_job(node, more=_LOGGED).id
    node.run("condor_vacate")
    _settle(node, jobs)
    no_interpreter = "executable = /srv/no-interpreter"
    jobs["no-interpreter"] = _with_setting(node, "USER_JOB_WRAPPER =", lambda: _queue(node, no_interpreter))
    jobs["no-wrapper"] = _with_setting(node, "USER_JOB_WRAPPER = /srv/gone", lambda: _shell(node, "true", _BRIEF))
    jobs["verbose"] = _with_setting(node, "STARTER_DEBUG = D_FULLDEBUG D_PID", lambda: _shell(node, "true"))
    jobs["time-format"] = _with_setting(node, 'DEBUG_TIME_FORMAT = "%d %b %Y %H:%M:%S %z "', lambda: _killed(node))
    jobs["syslog"] = _with_setting(node, "LOG_TO_SYSLOG = true", lambda: _killed(node))
    jobs["shadow-lost"] = _shadow_lost(node)
    jobs["service-killed"] = _service_killed(node)
    return jobs


def _in_docker(node: Node, script: str, image: str = docker.IMAGE, more: str = "") -> str:
    job = docker.queue(node, script, image=image, more=f"{_LOGGED}\n{_BRIEF}\n{more}")
    return _settle(node, {"": job})[""]


def _docker_job_meets(node: Node, command: str) -> str:
    job = docker.start_job(node, more=f"{_LOGGED}\n{_BRIEF}")
    node.run(command.format(job=job))
    node.wait_until(f"test ! -e /proc/{job.starter_pid}")
    return _settle(node, {"": job.id})[""]


def plant_in_docker(node: Node) -> dict[str, str]:
    """By kind, the job's id, on a node with Docker. A job can exceed its memory only where there is that controller."""
    no_runtime = "DOCKER_EXTRA_ARGUMENTS = --runtime=missing"
    jobs = {
        "good": _in_docker(node, "true"),
        "exit-1": _in_docker(node, "exit 1"),
        "exit-255": _in_docker(node, "exit 255"),
        "killed": _docker_job_meets(node, "pkill -9 --oldest --parent {job.container.pid}"),
        "docker-kill": _docker_job_meets(node, "docker kill {job.container.id}"),
        "removed": _docker_job_meets(node, "condor_rm {job.id}"),
        "create-failed": _with_setting(node, no_runtime, lambda: _in_docker(node, "true")),
        "bad-image-name": _in_docker(node, "true", "lab/BusyBox:1"),
        "pull-failed": _in_docker(node, "true", docker.UNREACHABLE_IMAGE),
        "no-executable": _in_docker(node, "true", more="executable = /bin/gone"),
    }
    if node.succeeds("grep -w memory /sys/fs/cgroup/cgroup.controllers"):
        jobs["memory-limit"] = _in_docker(node, "exec tail /dev/zero")
    return jobs


def packed_logs(node: Node, jobs: dict[str, str]) -> bytes:
    """A compressed tar file of the node's logs, the owner's event log, the schedd's history and the jobs' ids."""
    node.write("/run/copy/jobs.json", json.dumps(jobs, indent=1))
    node.run(
        "cd /run/copy; mkdir node; cp -p /var/log/condor/Start*Log* /var/log/condor/startd_history node\n"
        f'cp -p {EVENT_LOG} "$(condor_config_val SPOOL)"/*history .\n'
        "journalctl -o short-iso | grep -E ' (condor_start|systemd.1.: .*condor)' > node/journal.txt"
    )
    return lzma.compress(node.attempt("tar -cC /run/copy .").stdout)
