"""The EL9-like node: systemd 252, Python 3.9 and cronie, as a sudo user with umask 077 and a noexec /tmp."""

import pytest

from lab import condor, engine, incidents, lifecycle, memo, playbooks, pool
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
BOOT_FILES = "md5sum /etc/default/grub /boot/loader/entries/*; ls /etc/kernel /etc/default"
DENIALS = "grep -a 'avc: *denied' /var/log/audit/audit.log || test $? = 1"
ROLES = {"watch_enabled": True, "watch_interval": 10, "job_escapes_enabled": True, "job_accounts": ["alice"]}


def play(node, playbook, *arguments, **variables):
    """Without pipelining, so that the modules do lie in the user's own folder."""
    as_admin = ("-l", node.name, "-u", "admin", "-e", "ansible_pipelining=false")
    return playbooks.run(playbook, *as_admin, *arguments, **variables).host(node)


def await_published(node):
    node.wait_until("condor_status -af RoostStatus | grep -E 'clean|findings'", timeout=400)


def test_audit_repair_harden_watch_and_revert(own_node):
    node = own_node("el9", "el9", files={SITE: "BASE_CGROUP =\nUSE_PROCESS_GROUPS = false\n"})
    node.run("mount -o remount,noexec /tmp")  # A container is given its /tmp.
    assert node.run("python3 -V; findmnt -no OPTIONS /tmp | grep -o noexec; sudo sh -c umask").split()[1:] == [
        "3.9.2",
        "noexec",
        "0077",
    ]
    node.write("/etc/cron.deny", "alice")  # cronie does not see a last line that has no newline.
    assert node.succeeds("echo | runuser -u alice -- crontab -")
    before = memo.files_of(node)
    audited = play(node, "audit", job_accounts=["alice"])
    assert (audited["node"]["systemd_version"][:3], audited["unknowns"]) == ("252", [])
    assert len(findings(audited, "base-cgroup-wrong", "process-groups-off", "cron-open", "remove-ipc-on")) == 3

    hardened = play(node, "harden", condor_settings_extra={"KILLING_TIMEOUT": 31}, **ROLES)
    assert (hardened["pending"], findings(hardened, "base-cgroup-wrong", "cron-open", "setting-unproven")) == ([], [])
    assert not node.succeeds("echo | runuser -u alice -- crontab -")
    await_published(node)
    assert node.succeeds("runuser -u nobody -- cat /var/lib/node_exporter/textfile_collector/roost.prom")

    live, dead = condor.start_job(node, incidents.DAEMON), incidents.orphan(node)
    assert [one["outcome"] for one in play(node, "repair", min_age=0)["repairs"]] == ["done", "done"]
    assert (node.is_running(incidents.daemon_of(dead)), node.is_running(incidents.daemon_of(live))) == (False, True)

    play(node, "revert")
    node.run(
        "cd /var/lib/roost; rm repairs.jsonl counters.json job-ends.json; rmdir $PWD; test ! -e /var/lib/node_exporter"
    )
    assert (memo.files_of(node), live.finish()) == (before, 0)


@pytest.fixture(scope="class")
def machine():
    spec = lifecycle.Spec("el9", vm=True, cgroup_v1=True, files=incidents.NO_DELEGATION)
    with lifecycle.temporary("el9vm", spec) as node:
        yield node


def cpu_cgroup(job):
    return job.node.run(f"grep cpuacct /proc/{job.pid}/cgroup | cut -d: -f3")


@pytest.mark.vm
class TestFromPureV1ToV2WithSELinux:
    """These share one slow machine, and run in this order."""

    def test_systemd_moves_a_job_and_the_repair_puts_it_back(self, machine):
        assert machine.run("getenforce; grep -c cgroup2 /proc/mounts || true").split() == ["Enforcing", "0"]
        job = condor.start_job(machine, incidents.DAEMON)
        memo.keep("job", job)
        assert findings(engine.audit(machine), "job-outside-cgroup") == []
        machine.run("systemd-run -q --wait -p Delegate=yes true")
        assert cpu_cgroup(job) != job.cgroup
        (moved,) = findings(engine.audit(machine), "job-outside-cgroup")
        assert (set(moved["pids"]), moved["summary"][-6:]) == ({job.pid, incidents.daemon_of(job)}, "of cpu")
        assert [one["outcome"] for one in engine.repair(machine, "cgroups", {"return_jobs": True})["repairs"]] == [
            "done"
        ]
        assert cpu_cgroup(job) == job.cgroup

    def test_after_harden_it_moves_none_and_the_startd_may_publish(self, machine):
        job = memo.recall("job")
        memo.keep("boot", machine.run(BOOT_FILES))
        watch = {"watch_enabled": True, "watch_quarantine": True}
        part = play(machine, "harden", signal_audit_enabled=True, signal_fence_enabled=True, **watch)
        assert "has no autoattach" in str(findings(part, "setting-refused"))
        machine.run("systemd-run -q --wait -p Delegate=yes true")
        assert cpu_cgroup(job) == job.cgroup
        await_published(machine)
        machine.wait_until("condor_status -af RoostRefusedUntil | grep -x 0", timeout=400)
        assert job.finish() == 0

    def test_a_stale_saved_entry_hides_nothing(self, machine):
        machine.run("grub2-editenv /boot/grub2/grubenv set saved_entry=gone")
        assert machine.run("grubby --info=DEFAULT") == ""
        assert engine.audit(machine)["unknowns"] == []

    def test_a_rollout_moves_it_to_v2_through_grubby(self, machine):
        machine.wait_until("! pgrep -x condor_shadow")
        part = play(machine, "rollout", rollout_reboot=True, rollout_poll=1)
        assert part["rollout"]["steps"] == ["close to new jobs", "reboot", "reopen", "verified"]
        assert (part["node"]["cgroup_mode"], pool.takes_jobs(machine)) == ("v2", True)
        defaults = machine.run(". /etc/default/grub; echo $GRUB_CMDLINE_LINUX_DEFAULT $GRUB_CMDLINE_LINUX").split()
        assert (defaults[0], defaults[-1]) == ("site.note=1", "systemd.unified_cgroup_hierarchy=1")

    def test_a_persons_hold_lasts_across_a_reboot(self, machine):
        machine.run("/usr/local/bin/roost close bad disk")
        condor.reboot(machine)
        assert not pool.takes_jobs(machine)
        assert machine.run("condor_status -af RoostClosedReason").endswith("bad disk")
        machine.run("/usr/local/bin/roost open")
        assert (pool.takes_jobs(machine), machine.run("systemctl is-active roost-guard")) == (True, "active")

    def test_revert_leaves_the_same_bytes_and_nothing_of_ours_was_denied(self, machine):
        play(machine, "revert")
        assert machine.run(BOOT_FILES) == memo.recall("boot")
        denials = machine.run(DENIALS).splitlines()
        print(*denials, sep="\n")
        # Debian's policy denies systemd's helpers a few things on any boot. Ours run in the login's context.
        assert [line for line in denials if "roost" in line or "python" in line or "scontext=unconfined" in line] == []
