"""Hostile jobs and hung file systems."""

import json
import time

import pytest

from lab import condor, engine, incidents, playbooks
from lab.engine import findings
from lab.host import CHECKOUT

HELPERS = "ps -e -o stat=,comm= | grep -v ^Z | grep -cE 'roost-|condor_config_v|condor_status' || true"
ANSIBLES = pytest.mark.parametrize(
    "ansible", [pytest.param(playbooks.NEWEST, marks=pytest.mark.slow), playbooks.OLDEST], ids=["newest", "2.16"]
)


def put(node, name):
    node.write(f"/srv/{name}", (CHECKOUT / "tests/nodes/on_node" / name).read_text())


@ANSIBLES
def test_hostile_jobs_change_no_verdict_and_stay_text(node, ansible):
    put(node, "hostile.py")
    body = "mkfifo release.never; (setsid env -i python3 /srv/hostile.py $cgroup $_CONDOR_SCRATCH_DIR &)\n"
    body += "until test -s daemons; do sleep 0.05; done"
    live, dead = (condor.await_start(node, *job) for job in [condor.submit(node, body) for _ in "ab"])
    dead.kill_starter()
    node.run(f"kill -KILL {dead.pid} || true")

    for whole in (True, False):  # The second run reads the first one's report back.
        run = playbooks.run("audit", "-l", node.name, ansible=ansible, whole_commands=whole)
        host = run.host(node)
        (orphans,) = findings(host, "orphan-process")
        assert host["unknowns"] == []
        assert sorted(orphans["pids"]) == list(map(int, dead.note("daemons").split()))
        assert [(job["id"], job["pid_count"]) for job in host["jobs"]] == [(live.id, 6)]
        assert [finding["cgroup"] for finding in findings(host, "stale-cgroup")] == [dead.tree]
        assert ("hunter2" in json.dumps(host) + run.output) == whole
        assert "\x1b" not in run.output
        assert (
            r"{{ 6*7 }} {% x %} <script>alert(1)</script> \x1b[2J \xff\n"
            in orphans["evidence"]["processes"][0]["command"]
        ) == whole
    assert "<script>alert" not in (playbooks.report_dir() / "report.html").read_text()

    repaired = playbooks.run("repair", "-l", node.name, "--diff", ansible=ansible, min_age=0).host(node)
    assert [(repair["action"], repair["outcome"]) for repair in repaired["repairs"]] == [
        ("end", "done"),
        ("remove", "done"),
    ]
    assert orphans["summary"].rpartition("CPU)")[2] in [
        old["summary"].rpartition("CPU)")[2] for old in repaired["resolved"]
    ]
    assert all(node.is_running(int(pid)) for pid in live.note("daemons").split())
    # HTCondor itself cannot remove a tree this deep.
    node.run(f"kill -KILL {live.note('daemons')}")
    node.wait_until(f"find /sys/fs/cgroup{live.tree} -mindepth 1 -depth -type d -delete")
    assert live.finish() == 0


def test_hung_mount_stuck_process_and_stopped_startd(own_node):
    node = own_node()
    incidents.hung_mount(node, "/mnt/hung")
    live = condor.start_job(node)
    dead = incidents.orphan(
        node, f"{incidents.DAEMON}; mv daemon other; (setsid env -i cat /mnt/hung/direct & echo $! > daemon)"
    )
    stuck = incidents.daemon_of(dead)
    node.run(f"kill -KILL {dead.pid} || true")
    node.wait_until(f"grep -q request_wait_answer /proc/{stuck}/wchan")
    node.run(f"kill -KILL {stuck}; pkill -STOP -x condor_startd")

    part = engine.audit(node, timeout=12)
    assert [(job["id"], job["root_pid"]) for job in part["jobs"]] == [(live.id, live.pid)]
    assert sorted(findings(part, "orphan-process")[0]["pids"]) == [int(dead.note("other")), stuck]
    assert findings(part, "process-stuck")[0]["pids"] == [stuck]
    assert len(findings(part, "startd-unresponsive")) == 1

    first, second = engine.repair(node, "orphans"), engine.repair(node, "orphans")
    assert (first["changed"], second["changed"]) == (True, False)
    for result in (first, second):
        (survivor,) = result["survivors"]
        assert survivor["pids"] == [stuck]
        assert "drain and reboot" in survivor["reason"]
    assert engine.repair(node, "cgroups")["spared"][0]["reason"] == "it still holds processes"

    node.write("/etc/condor/config.d/50-site", "LOCAL_CONFIG_FILE = /mnt/hung/direct-config\n")
    helpers = []
    for _ in range(3):
        started = time.monotonic()
        part = playbooks.module(node, "audit_info", {"timeout": 6})
        assert time.monotonic() - started < 60, "a hang, not a measure of speed"
        assert (part["status"], part["unknowns"][0]["part"]) == ("unknown", "config")
        assert len(findings(part, "orphan-process")) == 1
        helpers.append(int(node.run(HELPERS)))
    assert helpers == [1, 1, 1]

    node.run("rm /etc/condor/config.d/50-site; systemctl stop hung; pkill -CONT -x condor_startd")
    node.wait_until(f'test "$({HELPERS})" = 0 && test ! -e /proc/{stuck}')
    assert live.finish() == 0
