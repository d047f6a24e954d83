"""What each role wants, from what it saw. Nothing here acts."""

from posixpath import basename

import pytest
from _engine.base.errors import RoostError
from _engine.base.names import WATCH_TIMER
from _engine.harden.roles import (
    condor_settings,
    job_escapes,
    pid_namespaces,
    signal_audit,
    signal_fence,
    systemd_delegation,
    watch,
)
from _engine.harden.roles.condor_settings import RequestedSettings
from _engine.harden.wants import CronJob, ServiceEdits
from _engine.model.condor_files import WATCH_FILE
from _engine.model.edits import AddLine, DisableLine, OwnFile
from _engine.model.policy import Accounts

from recordings import altered, recorded
from roles import ACCEPTED


def kinds(wants):
    return [type(want).__name__ for want in wants]


def paths(want):
    return [basename(edit.path) for edit in want.edits]


def settings_for(node, **requested):
    return list(condor_settings.decide(node.facts(), requested, {}, True, node.users))


def test_delegation_wants_only_what_the_service_lacks(node):
    assert list(systemd_delegation.decide(node.facts(), "", ACCEPTED)) == [ServiceEdits([])]
    (want,) = systemd_delegation.decide(node.without_delegation().facts(), "", ACCEPTED)
    assert want.edits[0].content.endswith("[Service]\nDelegate=yes\n")


def test_delegation_stays_while_a_job_runs(node):
    ours = [OwnFile("/etc/systemd/system/condor.service.d/zz-roost.conf", "x")]
    assert list(systemd_delegation.undo(node.facts(), ours, [])) == [ServiceEdits([])]
    node.start_job()
    assert kinds(systemd_delegation.undo(node.facts(), ours, [])) == ["Pending"]


def test_settings_mend_what_the_site_lacks_and_leave_out_what_cannot_work(fake_node):
    node = fake_node("23.0.8")
    assert settings_for(node)[0].values == {}
    node.configure("BASE_CGROUP =\nUSE_PROCESS_GROUPS = false")
    refusal, settings, _ = settings_for(node, CGROUP_IGNORE_CACHE_MEMORY="true", SLOT1_USER="eve", SLOT2_USER="bob")
    assert ("does not read CGROUP_IGNORE" in refusal.reason, "eve names no" in refusal.reason) == (True, True)
    assert settings.values == {"BASE_CGROUP": "htcondor", "SLOT2_USER": "bob"}


@pytest.mark.parametrize(
    ("requested", "says"),
    [
        ({"base_cgroup": "../x"}, "not a relative path"),
        ({"slot_users": {"slot1": "root"}}, "can run jobs"),
        ({"extra": {"starter.use_pid_namespaces": True}}, "a role of its own"),
        ({"extra": {"include": "x"}}, "not the name"),
        ({"extra": {"LOCAL_CONFIG_FILE": "id|"}}, "load other configuration"),
        ({"extra": {"A": 1, "a": 2}}, "given twice"),
        ({"extra": {"A": [1]}}, "must be text"),
    ],
)
def test_wrong_requests_are_named(requested, says):
    with pytest.raises(RoostError, match=says):
        RequestedSettings(**requested).settings()


def test_pid_namespaces_by_release_site_and_gpus(fake_node):
    def decide(node, with_gpus=False):
        return list(pid_namespaces.decide(node.facts(), with_gpus, explicitly_enabled=False))

    assert decide(fake_node("23.9.6"))[0].remedy == "Upgrade HTCondor to 25.0.11."
    node = fake_node()
    node.files.texts["/dev/nvidia0"] = ""
    assert (kinds(decide(node)), decide(node, with_gpus=True)[0].values) == (
        ["Refusal"],
        {"USE_PID_NAMESPACES": "true"},
    )
    node.configure("USE_PID_NAMESPACES = true")
    assert (kinds(decide(node)), decide(node)[1].values) == (["Note", "Settings"], {})


def test_pid_namespaces_are_guarded_against_the_broken_releases_on_both_sides():
    assert pid_namespaces.guarded_content((25, 0, 1)).splitlines()[1:3] == [
        "if version >= 23.10.1",
        "USE_PID_NAMESPACES = true",
    ]
    assert pid_namespaces.guarded_content((23, 0, 19)).splitlines()[1:3] == [
        "if version >= 23.0.1",
        "if version < 23.7.2",
    ]


def escapes(node, *entries):
    return list(job_escapes.decide(node.facts(), {"job_accounts": Accounts(entries)}, [], node.users, node.files))


def test_job_escapes_honours_allow_files_and_names_what_it_cannot_close(node):
    node.files.texts.update({"/etc/cron.allow": "alice\nbob\n", "/var/spool/cron/alice": ""})
    refusal, edits, _, note = escapes(node, "ali*", "eve", "root")
    assert edits.edits[:2] == [DisableLine("/etc/cron.allow", "alice"), AddLine("/etc/at.deny", "alice")]
    assert (refusal.reason[-9:], "crontabs that alice" in note.text) == ("eve, root", True)


def test_an_account_with_a_running_job_goes_on_lingering(node):
    node.files.texts["/var/lib/systemd/linger/alice"] = ""
    assert "alice" in paths(escapes(node, "alice")[0])
    node.start_job()
    note, edits, _ = escapes(node, "alice")
    assert ("goes on lingering" in note.text, "alice" in paths(edits)) == (True, False)


def test_the_fence_names_each_obstacle(node):
    (refusal,) = signal_fence.decide(node.facts(), "program", None, "", node.files, node.system.bpftool)
    assert refusal.reason == "this kernel has no BTF, and the BPF security module is off, and bpftool is missing"


def test_audit_rules_need_auditd_and_a_kernel(node):
    assert [want.reason for want in signal_audit.decide(node.facts(), node.system.auditd)] == ["auditd is not running"]
    node.files.texts["/run/systemd/container"] = ""
    assert "container" in next(signal_audit.decide(node.facts(), node.system.auditd)).reason


def test_the_watch_has_no_timer_where_starting_a_unit_can_move_jobs(node):
    def decide(facts, render_only=False):
        return list(watch.decide(facts, {}, [], b"zip", render_only, node.files))

    edits, cron_job = decide(node.facts())
    assert ({WATCH_TIMER, WATCH_FILE} < set(paths(edits)), cron_job) == (True, CronJob(wanted=True))
    edits, rendered = decide(node.facts(), render_only=True)
    assert (WATCH_FILE in paths(edits), "ROOST" in rendered.content) == (False, True)
    on_v1 = recorded("23.9.6-v1")
    refusal, edits = decide(altered(on_v1, unit=on_v1.unit._replace(loaded={"Delegate": "no"})))
    assert (paths(edits), refusal.reason[:8]) == (["roost", "watch.json"], "no timer")


def test_a_last_line_without_a_newline_denies_nobody(node):
    node.files.texts["/etc/cron.deny"] = "alice"
    edit = escapes(node, "alice")[0].edits[0]
    assert (edit, edit.apply("alice").split("\n")[-2:]) == (AddLine("/etc/cron.deny", "alice"), ["alice", ""])


def test_a_bpftool_is_asked_whether_it_can_attach(node):
    node.files.texts.update({"/sys/kernel/btf/vmlinux": "", "/sys/kernel/security/lsm": "bpf", "/usr/bin/bpftool": ""})
    node.deadline.tools["bpftool"] = lambda *_: "v7.1.0 prog { load | loadall } OBJ PATH"
    (refusal,) = signal_fence.decide(node.facts(), "program", None, "", node.files, node.system.bpftool)
    assert refusal.reason == "this bpftool has no autoattach"
