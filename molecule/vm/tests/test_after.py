"""These share one slow machine, and run in this order."""

from lab import condor, engine, incidents, killings, memo, playbooks, signals
from lab.engine import findings


def cause_of(node, job):
    (died,) = engine.explain(node, job=job)["exits"]
    return died


def test_the_first_job_finishes_and_after_the_restart_the_next_has_a_limit(host, node):
    assert [step["step"] for step in engine.audit(node)["pending"]] == ["restart"]
    assert memo.recall("job").finish() == 0
    condor.restart(node)
    job = condor.start_job(node, incidents.DAEMON)
    memo.keep("job", job)
    assert host.file(f"/sys/fs/cgroup{job.tree}/memory.max").content_string == f"{128 << 20}\n"
    part = engine.audit(node)
    assert [finding["rule"] for finding in part["findings"] if finding["severity"] != "info"] == [
        "version-has-known-bugs"
    ]
    assert (part["pending"], findings(part, "jobs-outside-unit", "signals-fenced")) == ([], [])


def test_a_job_over_its_memory_is_held_and_explained(node):
    job = incidents.over_its_memory(node)
    died = cause_of(node, job)
    assert died["cause"] == "memory-limit"
    assert any(line.startswith("kernel: ") for line in died["evidence"])


def test_observing_lets_the_pilot_die_and_the_audit_rules_name_the_sender(node):
    job = incidents.payload_kills_pilot(node)
    assert condor.outcome(node, job, "ExitSignal") == ["9"]
    died = cause_of(node, job)
    assert (died["cause"], died["sender"]["exe"], died["sender"]["user"]) == (
        "process-group-kill",
        "/usr/bin/dash",
        "alice",
    )


def test_a_clean_up_by_account_is_named(node):
    victim = incidents.killed_with_sibling(node)
    explained = engine.explain(node, job=victim.id)
    (died,) = explained["exits"]
    assert (died["cause"], died["sender"]["uid"]) == ("killed-from-outside", 0)
    assert died["sender"]["name"] == "pkill"
    assert explained["patterns"] == []  # One death is no lead.


def test_enforcing_saves_a_pilot_that_is_already_running_and_spares_other_signals(node):
    assert (
        signals.experience(node, meanwhile=lambda: playbooks.module(node, "signal_fence", {"mode": "enforce"}))
        == signals.UNHARMED
    )
    counts = {
        one["evidence"]["blocked"]: one["evidence"]["by_account"]
        for one in findings(engine.audit(node), "signals-fenced")
    }
    assert {blocked: list(accounts) for blocked, accounts in counts.items()} == {True: ["alice"], False: ["alice"]}


def test_rules_that_need_controllers_or_a_kernel(node):
    job = memo.recall("job")
    engine.repair(node, "cgroups")  # HTCondor's rmdir can lose its race with a killed job's last processes.
    blocked = incidents.blocked_cgroup(node, job.base)
    node.run(
        f"""
        cd /sys/fs/cgroup{job.tree}; echo 1 > pids.max
        sh -c 'echo $$ > cgroup.procs; /bin/true & wait' || true
        systemctl set-property --runtime system.slice ManagedOOMMemoryPressure=kill; systemctl start systemd-oomd
        rm -r /sys/fs/bpf/roost-fence-*; auditctl -D -k roost-sigkill
        """
    )
    part = engine.audit(node)
    node.run("systemctl stop systemd-oomd.socket systemd-oomd")
    fired = {finding["rule"] for finding in part["findings"]}
    assert fired >= {"stale-cgroup", "pids-limit-hit", "oomd-manages-jobs", "oom-kills"}
    assert fired >= {"signal-fence-inactive", "signal-audit-inactive"}
    assert [repair["cgroup"] for repair in engine.repair(node, "cgroups")["repairs"]] == [blocked]
    assert job.finish() == 0


def test_what_the_next_boot_would_load_works(node):
    node.run("systemctl start roost-signal-fence; auditctl -R /etc/audit/rules.d/70-roost-sigkill.rules")
    assert findings(engine.audit(node), "signal-fence-inactive", "signal-audit-inactive") == []


def test_the_recorder_names_a_sender_that_the_audit_rules_cannot_see(node):
    assert playbooks.module(node, "signal_recorder")["changed"]
    job = condor.start_job(node)
    node.run(killings.in_unit("epilogue", f"sh -c 'echo 1 > /sys/fs/cgroup{job.tree}/cgroup.kill'"))
    condor.outcome(node, job.id, "ClusterId")
    sender = cause_of(node, job.id)["sender"]
    assert (sender["who"], sender["sent_to"]) == ("sh in epilogue.service", "cgroup")
