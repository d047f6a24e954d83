from lab import condor, engine, incidents, memo, playbooks
from lab.engine import findings


def test_audit_and_repairs_on_cgroup_v1(node):
    live = condor.start_job(node, incidents.DAEMON)
    frozen = incidents.orphan(node)
    node.run(f"echo FROZEN > /sys/fs/cgroup/freezer{frozen.tree}/freezer.state")
    part = engine.audit(node)
    assert [(job["root_pid"], job["memory_limit_bytes"]) for job in part["jobs"]] == [(live.pid, 128 << 20)]
    assert incidents.daemon_of(frozen) in findings(part, "orphan-process")[0]["pids"]
    assert len(findings(part, "cgroup-v1")) == 1
    assert findings(part, "job-outside-cgroup", "memory-unenforced", "controller-missing", "process-stuck") == []

    incidents.moved_by_systemd(live)
    (moved,) = findings(engine.audit(node), "job-outside-cgroup")
    assert set(moved["pids"]) == {live.pid, incidents.daemon_of(live)}
    assert engine.repair(node, "orphans")["survivors"] == []
    assert [one["action"] for one in engine.repair(node, "cgroups", {"return_jobs": True})["repairs"]] == [
        "remove",
        "return",
    ]
    assert not node.succeeds(f"ls -d /sys/fs/cgroup/*{frozen.tree}")
    assert findings(engine.audit(node), "orphan-process", "stale-cgroup", "job-outside-cgroup") == []

    node.write("/etc/condor/config.d/50-site", "BASE_CGROUP = /htcondor\n")
    assert "leaves jobs in no cgroup" in findings(engine.audit(node), "base-cgroup-wrong")[0]["summary"]
    node.write(incidents.DROP_IN, incidents.NO_DELEGATION[incidents.DROP_IN])
    node.run("systemctl daemon-reload")
    assert "could move the running jobs" in playbooks.module(node, "starter_probe")["complaint"]
    assert live.finish() == 0
    node.run(
        f"rm -r /etc/condor/config.d/50-site $(dirname {incidents.DROP_IN}) /var/lib/roost; systemctl daemon-reload"
    )
    assert memo.files_of(node) == memo.recall("files")
