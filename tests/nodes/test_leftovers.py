"""What older releases and Docker leave behind, on real nodes."""

import json

import pytest

from lab import condor, docker, engine, incidents, playbooks
from lab.engine import findings
from lab.remedies import follow

SITE = "/etc/condor/config.d/50-site"
LABEL = "--label=org.htcondorproject=True"
NO_SCHEDD = "condor_off -fast -daemon schedd; while pgrep -x condor_schedd; do sleep 0.1; done"
HOG = """python3 -c 'import time; kept = b"x" * (200 << 20); open("fat", "w"); time.sleep(900)'"""
slow = pytest.mark.slow


def roost(node, arguments):
    return json.loads(node.run(f"roost {arguments} --json || true"))


def test_a_daemon_that_a_job_without_a_cgroup_has_left_in_the_service(own_node):
    node = own_node(files={SITE: "BASE_CGROUP =\n"})
    assert len(findings(engine.audit(node), "job-accounts-unknown")) == 1
    job = condor.start_job(node, incidents.DAEMON)
    daemon = incidents.daemon_of(job)
    assert [one["pids"] for one in findings(engine.audit(node), "suspect-process", "job-accounts-unknown")] == [
        [daemon]
    ]
    assert not engine.repair(node, "orphans", {"suspects": True}, job_only_accounts=["alice"])["changed"]
    assert job.finish() == 0
    node.run(NO_SCHEDD)
    assert [one["pids"] for one in findings(engine.audit(node), "orphan-process", "job-accounts-unknown")] == [[daemon]]
    assert (engine.repair(node, "orphans")["changed"], node.is_running(daemon)) == (True, False)


@slow
@pytest.mark.parametrize("settings", ["", "STARTD_HISTORY =\n"], ids=["history", "no-history"])
def test_removing_an_accounts_last_cgroup_does_not_resolve_its_suspect(own_node, settings):
    node = own_node(files={SITE: settings})
    incidents.orphan(node, f"{incidents.DAEMON}\necho 'exec sleep 8000' | env -i /usr/bin/at now")
    node.wait_until("pgrep -u alice -fx 'sleep 8000'")
    assert len(findings(playbooks.run("audit", "-l", node.name).host(node), "stale-cgroup", "suspect-process")) == 2
    part = playbooks.run("repair", "-l", node.name, min_age=0).host(node)
    assert "stale-cgroup" in [one["rule"] for one in part["resolved"]]
    assert "suspect-process" not in [one["rule"] for one in part["resolved"]]
    assert len(findings(part, "suspect-process")) == 1


@slow
@pytest.mark.parametrize("helper", ["script", "history"])
def test_the_startds_root_helpers_raise_no_doubt(own_node, helper):
    node = own_node()
    if helper == "script":
        script = "#!/bin/sh\nread line < /run/hold\n"
        node.write("/usr/local/bin/site-docker", script, "755")
        node.write(SITE, "DOCKER = /usr/local/bin/site-docker\n")
        command = "/usr/local/bin/site-docker images"
    else:
        command = "condor_history -file /run/hold"
    # The real startd runs these for a moment only, so a shell under its name holds them.
    node.run(
        "mkfifo /run/hold; mkdir /srv/odd; cp /bin/dash /srv/odd/condor_startd\n"
        f"systemd-run -q --unit=odd /srv/odd/condor_startd -c '{command}; :'"
    )
    node.wait_until("pgrep -P $(systemctl show -P MainPID odd)")
    assert engine.audit(node)["unknowns"] == []
    assert node.succeeds("pgrep -P $(systemctl show -P MainPID odd)")


@slow
@pytest.mark.parametrize("image", ["trixie-docker", "forky-docker"])
def test_docker(own_node, image):
    node = own_node(image=image)
    playbooks.module(node, "watch")
    live, polite = docker.start_job(node, "(sleep 9000 &)"), docker.start_job(node)
    deaf, paused = docker.start_job(node, "trap : TERM"), docker.start_job(node, user="bob")
    sites = [
        docker.run_container(node, "database"),
        docker.run_container(node, "from-a-jobs-image", LABEL),
        docker.run_container(node, "HTCJob9_0_slot1_7_PID4000000"),
        docker.run_container(node, "HTCJob9_1_slot1_8_PID4000001", LABEL),
    ]

    part = engine.audit(node)
    assert findings(part, "orphan-process", "suspect-process", "job-outside-cgroup", "memory-unenforced") == []
    daemon = int(node.run("pgrep -fx 'sleep 9000'"))
    for job in (part["jobs"][0], roost(node, "jobs")["jobs"][0], roost(node, f"who {daemon}")["job"]):
        assert (job["id"], job["user"], job["starter_pid"]) == (live.id, "alice", live.starter_pid)
        assert (job["root_pid"], job["cgroup"]) == (live.container.pid, live.container.cgroup)
        assert daemon in [row["pid"] for row in job["processes"]]
    assert roost(node, f"who {sites[0].pid}")["verdict"] == "other"
    assert engine.repair(node, "orphans")["repairs"] == []

    # The startd tries once to remove the container of a dead starter, by the name in this file.
    dead = (polite, deaf, paused)
    node.run(f"docker pause {paused.container.id}")
    for job in dead:
        node.run(f"rm /var/lib/condor/execute/dir_{job.starter_pid}.recover; kill -KILL {job.starter_pid}")
    node.wait_until('test "$(pgrep -c -x condor_starter)" = 1')
    assert [job.container.is_running() for job in dead] == [True] * 3
    assert roost(node, f"who {deaf.container.pid}")["verdict"] == "orphan"

    part = playbooks.run("repair", "-l", node.name, min_age=0, repair_grace=2).host(node)
    assert sorted((one["job"], one["outcome"]) for one in part["repairs"]) == [(job.id, "done") for job in dead]
    assert [one["container"] for one in part["spared"]] == [sites[3].name]
    names = node.run("docker ps --all --format '{{.Names}}'").split()
    assert sorted(names) == sorted(one.name for one in (live.container, *sites))
    assert all(one.is_running() for one in sites)
    assert (engine.repair(node, "orphans")["changed"], live.finish()) == (False, 0)


@pytest.mark.vm
def test_what_needs_controllers(own_node):
    node = own_node(image="trixie-docker", vm=True)
    job, blocked = incidents.shut_out_job(node)
    folder = f"/sys/fs/cgroup{blocked}"
    as_the_next_starter_of_23_0_8 = f"rmdir {folder}"
    assert not node.succeeds(f"echo {job.pid} > {folder}/cgroup.procs")
    assert not node.succeeds(as_the_next_starter_of_23_0_8)
    (finding,) = findings(engine.audit(node), "cgroup-blocked")
    assert (finding["cgroup"], finding["evidence"]["job"]) == (blocked, job.id)
    follow(node, "cgroup-blocked")
    assert node.succeeds(f"cat {folder}/cpu.stat")
    assert job.finish() == 0
    node.run(as_the_next_starter_of_23_0_8)
    following = condor.start_job(node, f"(until test -e eat; do sleep 0.2; done; {HOG}) &")
    assert (following.cgroup, node.run(f"cat {folder}/memory.max")) == (blocked, str(128 << 20))

    node.run(f"echo -memory > /sys/fs/cgroup{following.base}/cgroup.subtree_control; touch {following.folder}/eat")
    node.wait_until(f"test -e {following.folder}/fat")
    declined = engine.repair(node, "cgroups")
    assert not declined["changed"]
    assert f"1 of 1 running job use more memory than they asked for ({following.id})" in declined["spared"][0]["reason"]
    follow(node, "controller-missing")
    assert following.finish() == 0

    in_docker = docker.start_job(node)
    (seen,) = engine.audit(node)["jobs"]
    limit = int(node.run(f"cat /sys/fs/cgroup{in_docker.container.cgroup}/memory.max"))
    assert (seen["root_pid"], seen["memory_limit_bytes"]) == (in_docker.container.pid, limit)
    assert 0 < seen["memory_bytes"] < limit
    assert in_docker.finish() == 0
