"""The matrix's rows for repair: a live job whose starter is not where, or what, a starter usually is."""

import pytest

from lab import condor, incidents, playbooks

RENAME = "cd /usr/sbin; cp condor_starter /run/new; install -b /run/new condor_starter"
slow = pytest.mark.slow


def move(node, pid, cgroup):
    node.run(f"echo {pid} > /sys/fs/cgroup{cgroup}/cgroup.procs")


@pytest.mark.parametrize(
    ("image", "moved_into", "is_renamed", "job_leaves"),
    [
        pytest.param("trixie", "own", False, False, id="own-cgroup"),
        pytest.param("forky", "own", False, False, id="own-cgroup-25", marks=slow),
        pytest.param("trixie", "other", False, False, id="another-jobs-cgroup", marks=slow),
        pytest.param("trixie", "own", True, False, id="renamed", marks=slow),
        pytest.param("forky", "other", True, True, id="renamed-and-its-job-outside", marks=slow),
    ],
)
def test_a_starter_that_was_moved_into_a_jobs_cgroup_below_a_dead_startd(
    own_node, image, moved_into, is_renamed, job_leaves
):
    node = own_node(image=image)
    live, other = (condor.start_job(node, incidents.DAEMON) for _ in range(2))
    home = node.run(f"sed -n 's/^0:://p' /proc/{live.starter_pid}/cgroup")
    move(node, live.starter_pid, live.cgroup if moved_into == "own" else other.cgroup)
    if job_leaves:
        move(node, live.pid, home)
    if is_renamed:
        node.run(f"{RENAME}; kill -KILL {other.starter_pid}")
    # A master that runs would kill the starters of its dead startd, and a starter would notice by itself.
    node.run(f"pkill -STOP -x condor_master; kill -STOP {live.starter_pid}; pkill -KILL -x condor_startd")
    node.wait_until(f"grep -qx 'PPid:.1' /proc/{live.starter_pid}/status")

    playbooks.run("repair", "-l", node.name, status=None, min_age=0, repair_suspects=True, job_only_accounts=["alice"])

    assert playbooks.last_report()["hosts"][node.name]["status"] in ("unknown", "findings")
    assert [node.is_running(pid) for pid in (live.starter_pid, live.pid, incidents.daemon_of(live))] == [True] * 3
    move(node, live.starter_pid, home)
    live.release(then=f"kill -CONT {live.starter_pid}")
    assert condor.outcome(node, live.id, "NumJobStarts", "ExitCode") == ["1", "0"]
