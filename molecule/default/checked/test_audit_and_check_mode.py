from lab import memo, playbooks
from lab.engine import findings
from lab.incidents import daemon_of

live, dead = memo.recall("jobs")


def test_the_audit_tells_the_orphan_from_the_live_jobs_daemon(host):
    assert host.process.get(pid=daemon_of(live)).ppid == host.process.get(pid=daemon_of(dead)).ppid == 1
    (audit,) = playbooks.reports_of("audit")
    part = audit["hosts"]["wn001"]
    (orphans,) = findings(part, "orphan-process")
    assert daemon_of(dead) in orphans["pids"]
    assert set(orphans["pids"]) <= {daemon_of(dead), dead.pid}
    assert (orphans["evidence"]["job"], part["node"]["condor_version"]) == (dead.id, "23.9.6")
    assert [(job["id"], job["root_pid"]) for job in part["jobs"]] == [(live.id, live.pid)]


def test_check_mode_names_the_same_process_and_changes_nothing(host):
    (audit,), (check,) = playbooks.reports_of("audit"), playbooks.reports_of("repair")
    end, remove = check["hosts"]["wn001"]["repairs"]
    assert check["check_mode"]
    assert (end["outcome"], remove["outcome"], remove["cgroup"]) == ("planned", "planned", dead.tree)
    assert [end["key"]] == [finding["key"] for finding in findings(audit["hosts"]["wn001"], "orphan-process")]
    assert host.process.filter(pid=daemon_of(dead))
    assert host.file(f"/sys/fs/cgroup{dead.tree}").is_directory
    assert memo.files_of(live.node) == memo.recall("files")
