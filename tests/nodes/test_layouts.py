"""Nodes that are set up in other ways than the stock one."""

import pytest

from lab import condor, engine, incidents, lifecycle, playbooks, pool
from lab.engine import findings

SLOTS = """
STARTD_NAME = foo
SLOT_TYPE_1 = cpus=2
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_PARTITIONABLE = false
SLOT_TYPE_1.BASE_CGROUP = static/jobs
SLOT_TYPE_2 = cpus=4
NUM_SLOTS_TYPE_2 = 1
SLOT_TYPE_2_PARTITIONABLE = true
SLOT_TYPE_2_NAME_PREFIX = gpu
SLOT2_EXECUTE = /var/lib/condor/execute/
"""
SECOND_INSTANCE = """
install -d -o condor /srv/b /srv/b/log /srv/b/execute
systemd-run -q --unit=condor-b -p Delegate=yes -E _CONDOR_DAEMON_LIST='MASTER STARTD' -E _CONDOR_LOG=/srv/b/log \\
    -E _CONDOR_LOCK=/srv/b/log -E _CONDOR_RUN=/srv/b/log -E _CONDOR_EXECUTE=/srv/b/execute -E _CONDOR_STARTD_NAME=b \\
    -E _CONDOR_MASTER_NAME=b -E _CONDOR_USE_SHARED_PORT=false -E _CONDOR_SEC_USE_FAMILY_SESSION=false \\
    /usr/sbin/condor_master -f
"""
IMAGES = ["trixie", pytest.param("forky", marks=pytest.mark.slow)]


def in_slot(node, pattern):
    return condor.start_job(
        node, incidents.DAEMON, more=f'requirements = regexp("{pattern}", TARGET.Name) && NumJobStarts == 0'
    )


def orphan_pids(part):
    return {pid for finding in findings(part, "orphan-process") for pid in finding["pids"]}


@pytest.mark.parametrize("image", IMAGES)
def test_slot_types_with_own_bases_prefixes_and_a_startd_name(own_node, image):
    node = own_node(image=image, files={"/etc/condor/config.d/50-slots": SLOTS})
    static, dynamic, dead = (in_slot(node, pattern) for pattern in ("^slot1@", "^gpu", "^gpu"))
    assert static.base.endswith("/static/jobs")
    assert "@foo@" in dynamic.tree
    dead.kill_starter()
    part = engine.audit(node)
    assert {(job["id"], job["cgroup"]) for job in part["jobs"]} == {(job.id, job.tree) for job in (static, dynamic)}
    assert orphan_pids(part) >= {incidents.daemon_of(dead)}
    assert orphan_pids(part) <= {incidents.daemon_of(dead), dead.pid}
    assert [finding["cgroup"] for finding in findings(part, "stale-cgroup")] == [dead.tree]


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.slow
def test_two_instances_with_the_same_slot(own_node, image):
    node = own_node(image=image)
    node.run(SECOND_INSTANCE)
    first, second = in_slot(node, "^slot1(_1)?@own"), in_slot(node, "@b@")
    part = engine.audit(node)
    assert [(job["slot"], job["cgroup"]) for job in part["jobs"]] == [("slot1_1", first.tree), ("slot1_1", second.tree)]
    assert findings(part, "orphan-process", "stale-cgroup") == []
    second.kill_starter()
    assert [repair["cgroup"] for repair in engine.repair(node, "orphans")["repairs"]] == [second.tree]
    assert first.finish() == 0


@pytest.mark.slow
def test_renamed_unit_running_killed_and_stopped(own_node):
    node = own_node()
    node.run(
        "systemctl disable -q --now condor; cd /usr/lib/systemd/system; mv condor.service batch.service\n"
        "sed -i 's/^Delegate=.*/Delegate=no/; s/^KillMode=.*/KillMode=process/' batch.service\n"
        "systemctl enable -q --now batch"
    )
    condor.await_slots(node)
    job = condor.start_job(node, incidents.DAEMON)
    part = engine.audit(node)
    assert (part["node"]["unit"], len(findings(part, "delegation-off"))) == ("batch.service", 1)

    node.run(f"kill -STOP {job.starter_pid}; pkill -9 -x 'condor_master|condor_startd'")
    node.wait_until(f"test $(ps -o ppid= -p {job.starter_pid}) = 1")
    part = engine.audit(node)
    assert [listed["root_pid"] for listed in part["jobs"]] == [job.pid]
    assert findings(part, "orphan-process", "stale-cgroup") == []

    node.run("systemctl stop batch; pkill -9 ^condor_")
    node.wait_until("! pgrep ^condor_")
    part = engine.audit(node)
    assert (part["status"], part["node"]["unit"]) == ("findings", "batch.service")
    assert incidents.daemon_of(job) in orphan_pids(part)


def test_hosts_that_are_no_execute_nodes_and_users_that_are_not_root(own_node):
    node = own_node()
    unprivileged = playbooks.run("audit", "-l", node.name, "-u", "guest", become=False).host(node)
    assert unprivileged["status"] == "unknown"
    assert "only root can tell" in unprivileged["unknowns"][0]["reason"]
    assert findings(unprivileged, "version-has-known-bugs")

    node.write("/etc/condor/config.d/50-site", "this is no setting\n")
    broken = engine.audit(node)
    assert [unknown["part"] for unknown in broken["unknowns"]] == ["config"]
    assert "50-site" in broken["unknowns"][0]["reason"]
    assert findings(broken, "remove-ipc-on")

    node.write("/etc/condor/config.d/50-site", "DAEMON_LIST = MASTER SCHEDD\n")
    node.run("systemctl restart condor")
    assert engine.audit(node)["reason"] == "HTCondor is not configured to run a startd"
    node.run("systemctl stop condor; rm /usr/bin/condor_*")
    assert engine.audit(node)["reason"] == "HTCondor is not installed"


@pytest.mark.parametrize("image", IMAGES)
def test_execute_only_node_without_job_cgroups(image):
    site = {"/etc/condor/config.d/50-site": "BASE_CGROUP =\n"}
    manager, (node,) = pool.start_pool("manager", {"worker": lifecycle.Spec(image, files=site)})
    try:
        ended = condor.start_job(node, incidents.DAEMON, schedd=manager)
        assert ended.finish() == 0
        live = condor.start_job(node, incidents.DAEMON, schedd=manager)
        assert engine.audit(manager)["status"] == "skipped"

        part = engine.audit(node)
        assert orphan_pids(part) == {incidents.daemon_of(ended)}
        assert [finding["pids"] for finding in findings(part, "suspect-process")] == [[incidents.daemon_of(live)]]
        result = engine.repair(node, "orphans", {"suspects": True}, job_only_accounts=["alice"])
        assert [spared["reason"] for spared in result["spared"]] == ["a live job could own it"]
        assert not node.is_running(incidents.daemon_of(ended))
        assert node.is_running(incidents.daemon_of(live))
        assert live.finish() == 0
    finally:
        for one in (node, manager):
            lifecycle.stop(one)
