from lab import memo, playbooks
from lab.incidents import daemon_of

live, dead = memo.recall("jobs")


def test_the_orphan_and_its_cgroup_are_gone(host):
    check, first, second = (report["hosts"]["wn001"] for report in playbooks.reports_of("repair"))
    assert [(one["key"], one["outcome"]) for one in first["repairs"]] == [
        (one["key"], "done") for one in check["repairs"]
    ]
    assert {finding["rule"] for finding in first["resolved"]} == {"orphan-process", "stale-cgroup"}
    assert second["repairs"] == []
    assert not host.process.filter(pid=daemon_of(dead))
    assert not host.file(f"/sys/fs/cgroup{dead.tree}").exists


def test_the_live_job_never_noticed(host):
    assert host.process.filter(pid=daemon_of(live))
    assert live.finish() == 0
