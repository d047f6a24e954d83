"""Each rule that a container can provoke: silent, then firing, then silent again. The VM scenarios have the rest."""

import pytest

from lab import condor, engine, incidents, lifecycle
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
RELOAD = "systemctl daemon-reload"


def setting(text):
    return f"printf '%s\\n' '{text}' > {SITE}", f"rm {SITE}"


def directive(text, load=RELOAD):
    write = f"mkdir -p $(dirname {incidents.DROP_IN}); printf '[Service]\\n{text}\\n' > {incidents.DROP_IN}"
    return f"{write}; {load}", f"rm {incidents.DROP_IN}; {RELOAD}"


UNIT = "/etc/systemd/system/condor.service"
FAULTS = [
    ("delegation-off", directive("Delegate=no"), f"has Delegate=no ({incidents.DROP_IN}, line 2)"),
    ("delegation-off", directive("Delegate=no", load=":"), "will have, after the next daemon-reload, Delegate=no"),
    ("delegation-off", directive("Delegate=\\nDelegate=cpu"), "Delegate=cpu"),
    ("delegation-off", directive("Delegate=no", f"{RELOAD}; : > {incidents.DROP_IN}"), "although its files are right"),
    ("oom-policy-stops-service", directive("OOMPolicy=stop"), "OOMPolicy=stop"),
    ("kill-mode-unsafe", directive("KillMode=control-group"), "KillMode=control-group"),
    ("tasks-max-low", directive("TasksMax=4915"), "TasksMax=4915"),
    ("stop-cuts-shutdown-short", directive("TimeoutStopSec=5"), f"TimeoutStopSec=5s ({incidents.DROP_IN}, line 2)"),
    ("stop-cuts-shutdown-short", directive("TimeoutSec=5", load=":"), "after the next daemon-reload"),
    ("stop-cuts-shutdown-short", directive("ExecStop=/usr/sbin/condor_off -peaceful"), "condor_off -peaceful ("),
    ("unit-costs-jobs", directive("ProtectControlGroups=yes"), "no cgroups"),
    ("unit-copied", (f"cp /usr/lib/systemd/system/condor.service {UNIT}", f"rm {UNIT}"), "hides /usr/lib"),
    ("base-cgroup-wrong", setting("BASE_CGROUP ="), f"({SITE}, line 1) turns job cgroups off"),
    ("base-cgroup-wrong", setting("BASE_CGROUP = /system.slice/condor.service"), "points into a systemd unit"),
    ("base-cgroup-wrong", setting("SLOT_TYPE_1 = cpus=1\nSLOT_TYPE_1.BASE_CGROUP ="), "SLOT_TYPE_1.BASE_CGROUP"),
    ("base-cgroup-wrong", setting("BASE_CGROUP @=end\n@end"), "turns job cgroups off"),
    ("memory-unenforced", setting("CGROUP_MEMORY_LIMIT_POLICY = soft"), "soft"),
    ("memory-unenforced", setting("starter.cgroup_memory_limit_policy = HARD"), "HARD"),
    ("memory-unenforced", setting("CGROUP_MEMORY_LIMIT_POLICY = custom"), "without CGROUP_HARD_MEMORY_LIMIT_EXPR"),
    ("pid-namespaces-broken", setting("STARTER.USE_PID_NAMESPACES = True"), "broken in HTCondor 23.9.6"),
    (
        "shared-account-dedicated",
        setting("SLOT1_1_USER = bob\nSLOT1_2_USER = bob\nDEDICATED_EXECUTE_ACCOUNT_REGEXP = b.b"),
        "bob",
    ),
    ("shared-account-dedicated", setting("EXECUTE_LOGIN_IS_DEDICATED = true"), "nobody"),
    ("process-groups-off", setting("USE_PROCESS_GROUPS = false"), "no process group"),
    ("setting-ignored", setting("CGROUP_LOW_MEMORY_LIMIT_EXPR = 1"), "no effect"),
    ("backup-file-loaded", (f"touch {SITE}.bak", f"rm {SITE}.bak"), f"{SITE}.bak"),
    ("job-hook-unsafe", setting("SITE_HOOK_JOB_EXIT = /bin/true"), "kill the whole node"),
    ("job-hook-unsafe", setting("SITE_HOOK_PREPARE_JOB = /bin/true"), "without a cgroup"),
    ("startd-unresponsive", ("pkill -STOP -x condor_startd", "pkill -CONT -x condor_startd"), "state T"),
]


def summaries(node, rule, **options):
    part = engine.audit(node, **options)
    assert part["unknowns"] == []
    return [finding["summary"] for finding in findings(part, rule)]


@pytest.mark.parametrize(("rule", "fault", "says"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_rule_fires_only_while_its_fault_stands(shared_node, rule, fault, says):
    plant, mend = fault
    assert summaries(shared_node, rule) == []
    shared_node.run(plant)
    try:
        (summary,) = summaries(shared_node, rule, timeout=20)
    finally:
        shared_node.run(mend)
    assert says in summary
    assert summaries(shared_node, rule) == []


def test_dedicated_accounts_of_single_slots_are_sound(node):
    node.write(SITE, "SLOT1_1_USER = alice\nSLOT1_2_USER = bob\nDEDICATED_EXECUTE_ACCOUNT_REGEXP = alice|bob\n")
    assert summaries(node, "shared-account-dedicated") == []


def test_read_only_mount(shared_node):
    read_only = "unshare -m sh -c 'mount -o remount,bind,ro /sys/fs/cgroup; exec \"$@\"' -"
    assert summaries(shared_node, "cgroup-read-only") == []
    assert summaries(shared_node, "cgroup-read-only", prefix=read_only) == ["/sys/fs/cgroup is read-only"]


def test_ways_out_of_a_job(own_node):
    node = own_node()
    rules = ("cron-open", "at-open", "linger-open")
    assert findings(engine.audit(node), *rules) == []
    found = findings(engine.audit(node, job_only_accounts=["alice"]), *rules)
    assert [(one["rule"], one["severity"]) for one in found] == [(rule, "warning") for rule in rules]
    node.run("echo alice | tee /etc/cron.deny >> /etc/at.deny")
    assert [one["rule"] for one in findings(engine.audit(node, job_accounts=["alice"]), *rules)] == ["linger-open"]

    assert summaries(node, "remove-ipc-on") == ["logind has RemoveIPC=yes (its default)"]
    node.write("/etc/systemd/logind.conf.d/site.conf", "[Login]\nRemoveIPC=no\n")
    assert summaries(node, "remove-ipc-on") == ["logind runs with RemoveIPC=yes, although its files are right"]
    node.run("systemctl restart systemd-logind")
    assert summaries(node, "remove-ipc-on") == []


def test_version_rules_follow_the_version(shared_node):
    (old,) = findings(engine.audit(shared_node), "version-has-known-bugs")
    assert old["remedy"].startswith("Upgrade HTCondor to 25.0.11. ")
    assert [one["severity"] for one in findings(engine.audit(shared_node), "pid-namespaces-off")] == ["info"]
    with lifecycle.temporary("newer", lifecycle.Spec("forky")) as newer:
        assert summaries(newer, "version-has-known-bugs") == []
        assert [one["severity"] for one in findings(engine.audit(newer), "pid-namespaces-off")] == ["info"]
        newer.write(SITE, "USE_PID_NAMESPACES = true\nSITE_HOOK_JOB_EXIT = /bin/true\n")
        assert findings(engine.audit(newer), "pid-namespaces-off", "pid-namespaces-broken", "job-hook-unsafe") == []


def test_job_list_and_rules_about_live_jobs(node):
    rules = ("job-outside-cgroup", "process-group-spans-namespaces", "suspect-process", "process-stuck")
    job = condor.start_job(node, incidents.DAEMON)
    part = engine.audit(node)
    assert findings(part, *rules) == []
    (listed,) = part["jobs"]
    assert {name: listed[name] for name in ("id", "user", "starter_pid", "root_pid", "cgroup")} == {
        "id": job.id,
        "user": "alice",
        "starter_pid": job.starter_pid,
        "root_pid": job.pid,
        "cgroup": job.tree,
    }
    assert listed["global_id"].startswith(f"{node.name}#{job.id}#")
    assert {row["pid"] for row in listed["processes"]} == {job.pid, incidents.daemon_of(job)}

    incidents.moved_by_systemd(job)
    (outside,) = findings(engine.audit(node), "job-outside-cgroup")
    assert outside["pids"] == [job.pid]
    assert job.finish() == 0


def test_process_group_across_namespaces(node):
    ready = "until test -e inside; do sleep 0.05; done"
    payload = "unshare -Urpf {} sh -c 'touch inside; exec sleep 900' &\n" + ready
    condor.start_job(node, payload.format("setsid"))
    assert summaries(node, "process-group-spans-namespaces") == []
    shared = condor.start_job(node, payload.format(""))
    (found,) = findings(engine.audit(node), "process-group-spans-namespaces")
    assert found["evidence"]["job"] == shared.id


def test_what_escapes_through_at_is_a_suspect(node):
    job = condor.start_job(node, "echo 'exec sleep 9000' | env -i /usr/bin/at now")
    node.wait_until("pgrep -u alice -x sleep")
    part = engine.audit(node)
    (suspect,) = findings(part, "suspect-process")
    assert suspect["cgroup"] in ("/system.slice/atd.service", f"/user.slice/user-{node.run('id -u alice')}.slice")
    assert findings(part, "orphan-process") == []
    assert job.finish() == 0


def test_invalid_domain_blocks_the_slot(node):
    job = condor.start_job(node)
    path = f"{job.base}/_var_lib_condor_execute_slot1_8@{node.name}"
    name = path.rpartition("/")[2]
    node.run(f"mkdir -p /sys/fs/cgroup{path}.slice/{name}.scope /sys/fs/cgroup{path}.slice/sshd")
    assert summaries(node, "cgroup-blocked") == []
    node.run(f"echo threaded > /sys/fs/cgroup{path}.slice/sshd/cgroup.type")
    assert summaries(node, "cgroup-blocked") == [f"{path}.slice can take no process: its type is domain invalid"]
