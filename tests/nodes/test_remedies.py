"""Each finding ends when its remedy is followed to the letter."""

import pytest

from lab import condor, engine, incidents, playbooks, pool
from lab.remedies import follow

SITE = "/etc/condor/config.d/50-site"
UNIT = "/etc/systemd/system/condor.service"
RELOAD = "systemctl daemon-reload"
ALICE = {"job_accounts": ["alice"]}
slow = pytest.mark.slow


def directives(text):
    return f"mkdir -p {UNIT}.d; printf '[Service]\\n{text}\\n' > {incidents.DROP_IN}; {RELOAD}"


@pytest.mark.parametrize(
    ("rule", "plant", "by_hand"),
    [
        ("unit-copied", f"cp /usr/lib/systemd/system/condor.service {UNIT}; {RELOAD}", f"rm {UNIT}; {RELOAD}"),
        ("stop-cuts-shutdown-short", directives("TimeoutStopSec=5"), directives("")),
        ("unit-costs-jobs", directives("LimitCPU=100"), directives("")),
        (
            "pid-namespaces-broken",
            f"echo USE_PID_NAMESPACES = true > {SITE}",
            f"echo USE_PID_NAMESPACES = false > {SITE}",
        ),
        ("setting-ignored", f"echo CGROUP_LOW_MEMORY_LIMIT_EXPR = 1 > {SITE}", f"rm {SITE}"),
        ("job-hook-unsafe", f"echo SITE_HOOK_JOB_EXIT = /bin/true > {SITE}", f"rm {SITE}"),
        ("shared-account-dedicated", f"echo EXECUTE_LOGIN_IS_DEDICATED = true > {SITE}", f"rm {SITE}"),
        ("backup-file-loaded", f"touch {SITE}.bak", f"mv {SITE}.bak {SITE}.bak~"),
        ("slot-user-unused", f"echo SLOT1_USER = bob > {SITE}", f"seq -f 'SLOT1_%g_USER = bob' 8 > {SITE}"),
        ("startd-down", "condor_off -startd; while pgrep -x condor_startd; do sleep 0.1; done", "condor_on -startd"),
        ("service-down", "systemctl stop condor", "systemctl start condor"),
    ],
    ids=lambda value: value if value.replace("-", "").isalpha() else "",
)
def test_what_the_administrator_does_by_hand(node, rule, plant, by_hand):
    node.run(plant)
    follow(node, rule, by_hand=by_hand)
    condor.await_slots(node)


@slow
def test_what_harden_ends(own_node):
    unit = "[Service]\nDelegate=no\nOOMPolicy=stop\nKillMode=process\nTasksMax=4915\n"
    node = own_node(image="forky", files={incidents.DROP_IN: unit, SITE: "BASE_CGROUP =\nUSE_PROCESS_GROUPS = false\n"})
    follow(
        node,
        "delegation-off",
        "oom-policy-stops-service",
        "kill-mode-unsafe",
        "tasks-max-low",
        "base-cgroup-wrong",
        "process-groups-off",
    )
    follow(node, "cron-open", "at-open", "linger-open", "remove-ipc-on", **ALICE)
    node.run("rm /etc/condor/config.d/99-roost-settings.conf /etc/cron.deny")
    follow(node, "managed-file-changed", **ALICE)
    node.write("/etc/condor/config.d/zz-site", "USE_PROCESS_GROUPS = false\n")
    follow(node, "setting-overridden", by_hand="rm /etc/condor/config.d/zz-site")
    follow(node, "pid-namespaces-off")


@slow
def test_the_watch(own_node):
    node = own_node()
    playbooks.module(node, "watch")
    node.run("systemctl stop roost-watch.timer")
    follow(node, "watch-inactive")
    node.run("sed -i '2s/roost .*/roost 0.1.0/' /usr/local/bin/roost")
    follow(node, "command-outdated")


@slow
def test_what_repair_ends(own_node):
    node = own_node()
    live = incidents.moved_by_systemd(condor.start_job(node))
    dead = incidents.orphan(node)
    tree = f"/sys/fs/cgroup{dead.base}/_var_lib_condor_execute_slot1_8@{node.name}"
    node.run(f"mkdir -p {tree}.slice/{tree.rpartition('/')[2]}.scope {tree}.slice/x")
    node.run(f"echo threaded > {tree}.slice/x/cgroup.type")
    follow(node, "orphan-process", "stale-cgroup", "cgroup-blocked")
    follow(node, "job-outside-cgroup")
    assert live.finish() == 0
    assert condor.start_job(node, "echo 'exec sleep 9000' | env -i /usr/bin/at now", user="bob").finish() == 0
    node.wait_until("pgrep -u bob -x sleep")
    follow(node, "suspect-process", job_only_accounts=["bob"])


@slow
def test_what_a_rollout_ends(own_node, tmp_path):
    node = own_node()
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.command: test -e /srv/mended\n")
    tasks = {"rollout_task_file": str(tmp_path / "tasks.yml"), "rollout_name": "x", "rollout_poll": 1}
    playbooks.run("rollout", "-l", node.name, status=2, **tasks)
    follow(node, "rollout-halted", by_hand="touch /srv/mended", rollout_one_pass=True, **tasks)
    follow(node, "closed-for-rollout", **tasks)
    assert pool.takes_jobs(node)


@slow
def test_what_hangs_or_is_left_to_others(own_node):
    node = own_node()
    node.run("pkill -STOP -x condor_startd")
    follow(node, "startd-unresponsive", by_hand="pkill -CONT -x condor_startd")

    incidents.hung_mount(node, "/mnt/hung")
    stuck = incidents.daemon_of(condor.start_job(node, "(setsid cat /mnt/hung/direct & echo $! > daemon)"))
    node.wait_until(f"grep -q request_wait_answer /proc/{stuck}/wchan")
    node.run(f"kill -KILL {stuck}")
    follow(node, "process-stuck", "mount-hung", by_hand="umount -f /mnt/hung || true")

    node.run("mount --bind -o ro /sys/fs/cgroup /sys/fs/cgroup")
    follow(node, "cgroup-read-only", by_hand="mount -o remount,bind,rw /sys/fs/cgroup")


@pytest.mark.vm
def test_what_needs_a_kernel(own_node):
    node = own_node(vm=True, files={**incidents.NO_DELEGATION, SITE: "CGROUP_MEMORY_LIMIT_POLICY = soft\n"})
    job = condor.start_job(node)
    rules = ("controller-missing", "memory-unenforced", "jobs-outside-unit")
    follow(node, *rules, by_hand=job.finish, condor_settings_memory_policy="hard", rollout_soak_jobs=0)

    node.run(
        "systemctl set-property --runtime system.slice ManagedOOMMemoryPressure=kill; systemctl start systemd-oomd"
    )
    follow(node, "oomd-manages-jobs", by_hand="systemctl disable --now systemd-oomd.socket systemd-oomd")

    payload = "unshare -Urpf sh -c 'touch inside; exec sleep 900' &\nuntil test -e inside; do sleep 0.05; done"
    job = condor.start_job(node, payload)
    assert engine.findings(engine.audit(node), *rules) == []
    follow(node, "process-group-spans-namespaces", by_hand=job.finish)
    playbooks.module(node, "signal_audit")
    node.run("rm -r /sys/fs/bpf/roost-fence-*; auditctl -D -k roost-sigkill")
    follow(node, "signal-fence-inactive", "signal-audit-inactive")

    job = condor.start_job(node)
    node.run(
        f"cd /sys/fs/cgroup{job.tree}; echo 1 > pids.max; sh -c 'echo $$ > cgroup.procs; /bin/true & wait' || true"
    )
    follow(node, "pids-limit-hit", by_hand=f"echo max > /sys/fs/cgroup{job.tree}/pids.max")

    dying = "import os\nfor n in range(1100):\n    os.mkdir(f'/sys/fs/cgroup/d{n}')\n"
    dying += "    open(f'/sys/fs/cgroup/d{n}/cgroup.procs', 'w').write('0'); open(f'/dev/shm/d{n}', 'w').write('x')\n"
    dying += "    open('/sys/fs/cgroup/cgroup.procs', 'w').write('0'); os.rmdir(f'/sys/fs/cgroup/d{n}')\n"
    node.run("python3 -", dying)
    follow(node, "dying-cgroups", by_hand="rm /dev/shm/d*; echo 3 > /proc/sys/vm/drop_caches")


@pytest.mark.vm
def test_counts_that_a_reboot_ends(own_node):
    node = own_node(vm=True, files={SITE: "CGROUP_MEMORY_LIMIT_POLICY = hard\n"})
    playbooks.module(node, "signal_fence")
    incidents.over_its_memory(node)
    condor.outcome(node, incidents.payload_kills_pilot(node), "ClusterId")
    follow(node, "oom-kills", "signals-fenced", by_hand=lambda: condor.reboot(node))
