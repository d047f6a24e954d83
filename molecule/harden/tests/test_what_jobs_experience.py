from lab import condor, incidents, memo, playbooks
from lab.engine import findings

ESCAPES = """
echo '* * * * * true' | crontab - 2> cron; echo true | at now + 1 hour 2> at
loginctl --no-ask-password enable-linger alice 2> linger; readlink /proc/self/ns/pid > namespace
"""


def hardened(node):
    return playbooks.reports_of("harden")[1]["hosts"][node.name]


def test_the_report_says_what_is_pending_and_what_was_refused(node):
    part = hardened(node)
    assert [step["step"] for step in part["pending"]] == ["restart"]
    assert findings(part, "delegation-off", "base-cgroup-wrong", "cron-open", "at-open", "linger-open") == []
    refused = {one["key"].partition(":")[2]: one for one in findings(part, "setting-refused")}
    assert "container" in refused.pop("signal_fence")["summary"]
    assert "container" in refused.pop("signal_audit")["summary"]
    if node.name == "trixie":
        assert refused.pop("pid_namespaces")["remedy"] == "Upgrade HTCondor to 25.0.11."
    assert refused == {}


def test_the_next_job_has_a_cgroup_and_no_way_out(host, node):
    assert "slot1_" not in memo.recall(f"job-{node.name}").cgroup
    job = condor.start_job(node, f"{incidents.DAEMON}\n{ESCAPES}")
    assert "slot1_" in job.cgroup
    assert (job.note("namespace") != host.check_output("readlink /proc/1/ns/pid")) == (node.name == "forky")
    assert "not allowed" in job.note("cron")
    assert "permission" in job.note("at")
    assert "denied" in job.note("linger")
    assert host.process.filter(user="alice", comm="sleep")
    assert job.finish() == 0
    node.wait_until("! pgrep -u alice -x sleep")


def test_other_accounts_keep_cron_and_at(host):
    assert host.run("runuser -u bob -- sh -c 'echo true | at now + 1 hour && echo | crontab -'").succeeded


def test_the_probe_left_nothing_and_the_watch_runs(host, node):
    assert host.check_output("find /run /sys/fs/cgroup -name '*roost-probe*'") == ""
    assert "roost-probe" not in host.check_output("systemctl list-units --all")
    node.wait_until("condor_status -af RoostStatus | grep findings")
    assert f"job {memo.recall(f'job-{node.name}').id} " in host.check_output("roost jobs")
