from lab import condor, engine, incidents, memo
from lab.engine import findings


def test_check_mode_wrote_and_loaded_nothing(host, node):
    assert memo.files_of(node) == memo.recall("files")
    assert "roost" not in host.check_output("ls /sys/fs/bpf; auditctl -l")


def test_without_delegation_a_job_has_no_limit(node):
    part = engine.audit(node)
    assert [job["memory_limit_bytes"] for job in part["jobs"]] == [None]
    expected = {"delegation-off", "controller-missing", "memory-unenforced", "oom-policy-stops-service"}
    assert {finding["rule"] for finding in part["findings"] if finding["severity"] == "critical"} == expected
    assert findings(part, "jobs-outside-unit")
    assert findings(part, "oom-kills", "pids-limit-hit", "dying-cgroups", "oomd-manages-jobs", "cgroup-v1") == []


def test_without_the_fence_the_pilot_dies_and_without_audit_records_nobody_is_blamed(node):
    job = incidents.payload_kills_pilot(node)
    assert condor.outcome(node, job, "ExitSignal") == ["9"]
    (died,) = engine.explain(node, job=job)["exits"]
    assert (died["cause"], died["sender"], "the sender is unknown" in died["summary"]) == ("unknown", None, True)
    assert "roost_signal_recorder_enabled" in died["advice"]
