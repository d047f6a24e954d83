"""What needs further virtual machines."""

import pytest

from lab import condor, engine, incidents, lifecycle, playbooks, signals
from lab.engine import findings

pytestmark = pytest.mark.vm

APPTAINER = "env PATH=/opt/apptainer/bin:/usr/bin apptainer -s exec --userns --pid -B /usr -B /srv/jobs /srv/sandbox"
GUARDS = ("signal-fence-inactive", "signal-audit-inactive")


def cause_of(node, job):
    condor.outcome(node, job, "ClusterId")
    node.wait_until(f"grep 'ClusterId = {job.partition('.')[0]} ProcId' /var/log/condor/startd_history")
    (died,) = engine.explain(node, job=job)["exits"]
    return died


@pytest.fixture(scope="class")
def machine_25():
    site = {"/etc/condor/config.d/50-site": "CGROUP_ALL_DAEMONS = true\n"}
    with lifecycle.temporary("wn25", lifecycle.Spec("apptainer", vm=True, files=site)) as node:
        yield node


class TestOnHTCondor25:
    def test_all_daemons_in_cgroups(self, machine_25):
        node = machine_25
        live = condor.start_job(node, incidents.DAEMON)
        assert "/STARTER_slot1_1@" in live.tree
        part = engine.audit(node)
        assert [(job["cgroup"], job["memory_limit_bytes"]) for job in part["jobs"]] == [(live.tree, 128 << 20)]
        assert findings(part, "orphan-process", "stale-cgroup", "job-outside-cgroup", "memory-unenforced") == []
        # In this layout the startd itself clears away the job of a starter that was killed.
        dead = incidents.orphan(node)
        node.wait_until(f"test ! -e /sys/fs/cgroup{dead.tree}")
        assert [engine.repair(node, kind)["repairs"] for kind in ("orphans", "cgroups")] == [[], []]
        assert live.finish() == 0

    def test_the_fence_with_apptainer_and_across_a_reboot(self, machine_25):
        node = machine_25
        node.run(incidents.SANDBOX)
        payload = f"{APPTAINER} sh -c 'kill -9 0'"
        assert condor.outcome(node, incidents.payload_kills_pilot(node, payload), "ExitSignal") == ["9"]

        node.run("auditctl -e 2")
        audited = playbooks.module(node, "signal_audit")
        assert (audited["pending"], audited["unproven"]) == ("reboot", True)
        assert playbooks.module(node, "pid_namespaces")["changed"]
        assert signals.experience(node, lambda: playbooks.module(node, "signal_fence"), APPTAINER) == signals.UNHARMED

        condor.reboot(node)
        part = engine.audit(node)
        assert (findings(part, *GUARDS), part["pending"]) == ([], [])
        assert signals.experience(node, namespace=APPTAINER) == signals.UNHARMED
        assert not playbooks.module(node, "signal_fence")["changed"]

        playbooks.module(node, "role_revert", {"roles": ["signal_fence"]})
        assert cause_of(node, incidents.payload_kills_pilot(node, payload))["cause"] == "process-group-kill"
        assert cause_of(node, incidents.killed_with_sibling(node).id)["cause"] == "killed-from-outside"
        assert cause_of(node, incidents.over_its_memory(node))["cause"] == "memory-limit"


def test_el9_layout_on_a_kernel_without_the_bpf_module(own_node):
    node = own_node(vm=True, arguments="lsm=capability,yama", files=incidents.EL9_LAYOUT)
    refused = playbooks.module(node, "signal_fence")
    assert not refused["changed"]
    assert refused["findings"][0]["remedy"].endswith(f"lsm={node.run('cat /sys/kernel/security/lsm')},bpf.")

    live, dead = condor.start_job(node, incidents.DAEMON), incidents.orphan(node)
    assert live.base == "/system.slice/htcondor"
    part = engine.audit(node)
    assert [(job["root_pid"], job["memory_limit_bytes"]) for job in part["jobs"]] == [(live.pid, 128 << 20)]
    assert [one["cgroup"] for one in findings(part, "orphan-process", "stale-cgroup")] == [dead.tree] * 2
    assert len(findings(part, "jobs-outside-unit")) == 1
    assert [engine.repair(node, kind)["changed"] for kind in ("orphans", "cgroups")] == [True, True]

    node.run(f"echo -pids > /sys/fs/cgroup{live.base}/cgroup.subtree_control")
    assert [one["cgroup"] for one in findings(engine.audit(node), "controller-missing")] == [live.base]
    assert [one["summary"] for one in engine.repair(node, "cgroups")["repairs"]] == [f"pids below {live.base}"]
    probed = playbooks.module(node, "starter_probe")
    assert (probed["memory_limit"], "memory" in probed["controllers"]) == (256 << 20, True)

    # Each cgroup is kept alive by a page of the file that it wrote.
    dying = "import os\nfor n in range(1100):\n    os.mkdir(f'/sys/fs/cgroup/d{n}')\n"
    dying += "    open(f'/sys/fs/cgroup/d{n}/cgroup.procs', 'w').write('0'); open(f'/dev/shm/d{n}', 'w').write('x')\n"
    dying += "    open('/sys/fs/cgroup/cgroup.procs', 'w').write('0'); os.rmdir(f'/sys/fs/cgroup/d{n}')\n"
    node.run("python3 -", dying)
    assert [one["rule"] for one in findings(engine.audit(node), "dying-cgroups", "controller-missing")] == [
        "dying-cgroups"
    ]
    assert live.finish() == 0

    node.write("/etc/condor/config.d/50-site", "CGROUP_MEMORY_LIMIT_POLICY = none\n")
    job, _ = condor.submit(node, "exec dd if=/dev/zero of=/dev/null bs=1950M count=1")
    node.wait_until("journalctl -k | grep 'Out of memory: Killed process'", timeout=400)
    node.wait_until(f"! condor_q -allusers {job} -af JobStatus | grep -x 2")
    assert [died["cause"] for died in engine.explain(node, job=job)["exits"]] == ["node-out-of-memory"]
