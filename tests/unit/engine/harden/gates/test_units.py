"""The service's drop-in, the timer, logind, the fence and the audit rules."""

import pytest
from _engine.base.errors import RoostError
from _engine.base.names import WATCH_TIMER
from _engine.base.stored import WATCH
from _engine.harden.gates import audit_rules, fence
from _engine.harden.roles import signal_audit, signal_fence
from _engine.harden.wants import LogindReload
from _engine.system.trial_signals import Trial
from _engine.watch.metrics import metrics_path
from _engine.watch.options import WatchOptions

from fakes.tools import DROP_INS, FakeAuditctl, FakeBpftool
from roles import delegate, install_watch


def test_the_drop_in_is_loaded_and_leaves_a_restart_pending(node):
    result = delegate(node.without_delegation())
    assert (result["changes"][1], result["pending"]) == ("systemctl daemon-reload", "restart")
    assert (node.systemd.service["Delegate"], node.systemd.restarts) == ("yes", 0)


def test_no_reload_on_request_or_beside_containers_with_gpus(node):
    assert "as requested" in delegate(node.without_delegation(), defer_reload=True)["notes"][0]
    node.files.texts["/dev/nvidia0"] = ""
    node.add(300, 1, 5, f"/system.slice/docker-{'a' * 64}.scope", uid=0)
    assert ("take the GPUs" in delegate(node)["notes"][0], node.ran("daemon-reload")) == (True, 0)


UNREAD = {
    "a new drop-in": (f"{DROP_INS}/limit.conf", "[Service]\nRuntimeMaxSec=1\n"),
    "an edited drop-in": (f"{DROP_INS}/site.conf", "[Service]\nDelegate=no\nRuntimeMaxSec=1\n"),
    "a deleted drop-in": (f"{DROP_INS}/other.conf", None),
    "a copy of the unit": ("/etc/systemd/system/condor.service", "[Service]\nDelegate=no\n"),
    "one for all services": ("/etc/systemd/system/service.d/all.conf", "[Service]\nRuntimeMaxSec=1\n"),
    "systemd's own": ("/etc/systemd/system.conf.d/site.conf", "[Manager]\nDefaultTasksMax=9\n"),
}


@pytest.mark.parametrize(("path", "text"), UNREAD.values(), ids=UNREAD)
def test_the_sites_unread_edit_keeps_the_reload_pending_until_the_node_is_closed_and_empty(node, path, text):
    node.files.texts[f"{DROP_INS}/other.conf"] = "[Service]\nNice=1\n"
    node.without_delegation().start_job()
    node.files.write(path, text) if text else node.files.remove(path)
    for _ in range(2):
        result = delegate(node)
        (reason,) = [one["reason"] for one in result["pending_steps"] if one["step"] == "reload"]
        assert reason.endswith(f"not ours, in {path}")
    node.end_job()
    delegate(node)
    assert node.ran("daemon-reload") == 0
    node.configure("START = false")
    assert delegate(node)["changes"] == ["systemctl daemon-reload"]


def test_our_own_unread_files_are_loaded_beside_a_job(node):
    node.without_delegation().start_job()
    install_watch(node)
    delegate(node, defer_reload=True)
    assert "systemctl daemon-reload" in install_watch(node, {"interval": 60})["changes"]


def test_logind_is_not_reloaded_over_the_sites_unread_edit(node):
    node.start_job()
    for _ in range(20):  # Time passes.
        node.files.touch("/run/clock")
    node.files.texts["/etc/systemd/logind.conf"] = "[Login]\nIdleAction=poweroff\n"
    result = node.apply("job_escapes", lambda run: [LogindReload()])
    assert (result["pending"], node.ran("kill")) == ("reload", 0)
    assert result["pending_steps"][0]["reason"].endswith("/etc/systemd/logind.conf")


def test_a_later_drop_in_that_wins_is_named(node):
    node.files.texts[f"{DROP_INS}/zzz.conf"] = "[Service]\nKillMode=process\n"
    node.systemd.reload()
    assert "overridden by KillMode=process" in delegate(node)["findings"][0]["summary"]


def test_the_watch_from_its_start_to_its_revert(node):
    before = node.site_files()
    assert install_watch(node)["changes"][-3:] == [
        "start roost-watch.timer",
        "start roost-guard.service",
        "reconfigure the startd",
    ]
    assert (install_watch(node)["changed"], node.facts().optional_roles.watch) == (False, "success")
    assert install_watch(node, {"interval": 60}, defer_reload=True)["pending"] == "reload"
    node.files.texts[metrics_path(node.files, WatchOptions())] = "old"
    node.revert("watch")
    assert (node.site_files(), {WATCH_TIMER, "roost-guard.service"} & node.systemd.active) == (before, set())
    assert "STARTD_CRON_JOBLIST" not in node.condor.running


def test_each_change_has_its_kind(node):
    result = install_watch(node)
    files = len(result["diff"])
    assert result["change_kinds"] == ["create-file"] * files + ["start-unit", "start-unit", "reconfigure-startd"]
    assert result["changes"][:files] == [f"create {one['before_header']}" for one in result["diff"]]
    assert install_watch(node, {"max_jobs": 7})["change_kinds"] == ["edit-file", "stop-unit", "start-unit"]


def test_a_refused_reconfig_reaches_the_report_and_is_made_up_for(node):
    node.configure("START = (", is_read=False)
    assert ([one["rule"] for one in install_watch(node)["findings"]], node.signals) == (["action-refused"], [])
    node.configure("", is_read=False)
    assert install_watch(node)["changes"] == ["reconfigure the startd"]


def test_a_job_list_that_the_site_replaces_is_named(node):
    node.configure("STARTD.STARTD_CRON_JOBLIST = SITE")
    assert "publishes no result" in install_watch(node)["findings"][0]["summary"]


def test_the_options_of_a_later_release_are_left(node):
    node.files.texts[WATCH] = '{"format": 2}'
    with pytest.raises(RoostError, match="upgrade"):
        install_watch(node)
    assert node.files.texts[WATCH] == '{"format": 2}'


@pytest.fixture
def bpftool(node, monkeypatch):
    def try_signal(account):
        tool.counted += [(account.uid, tool.enforces)] * tool.notices
        return Trial(arrived_inside=True, arrived_outside=not tool.enforces)

    tool = node.deadline.tools["bpftool"] = FakeBpftool(node.files)
    tool.notices = True
    node.files.texts.update({"/sys/kernel/btf/vmlinux": "", "/sys/kernel/security/lsm": "bpf", "/usr/bin/bpftool": ""})
    monkeypatch.setattr(fence, "try_signal", try_signal)
    return tool


def put_up_fence(node, program="one", mode="enforce"):
    def decide(run):
        return signal_fence.decide(
            run.facts, program, mode, run.installed(signal_fence.UNIT), node.files, node.system.bpftool
        )

    return node.apply("signal_fence", decide)


def test_the_fence_is_proven_replaced_and_taken_down(node, bpftool):
    before = node.site_files()
    assert (put_up_fence(node, mode="observe")["changed"], bpftool.enforces) == (True, False)
    assert put_up_fence(node, "two")["changes"][-1] == "unload the earlier signal fence"
    assert (put_up_fence(node, "two")["changed"], node.facts().optional_roles.fence.enforcing) == (False, True)
    node.revert("signal_fence")
    assert node.site_files() == before


def test_the_fence_enforces_at_first_and_then_keeps_its_mode(node, bpftool):
    assert (put_up_fence(node, mode=None)["kept"], bpftool.enforces) == ([], True)
    put_up_fence(node, mode="observe")
    again = put_up_fence(node, mode=None)
    assert (again["changed"], again["kept"], bpftool.enforces) == (False, ["mode = observe"], False)


@pytest.mark.parametrize(
    ("mode", "trial"),
    [
        ("enforce", Trial(arrived_inside=True, arrived_outside=True)),
        ("observe", Trial(arrived_inside=True, arrived_outside=False)),
        ("observe", Trial(arrived_inside=False, arrived_outside=True)),
    ],
)
def test_a_fence_that_blocks_the_wrong_signals_is_not_left(node, bpftool, monkeypatch, mode, trial):
    counted_trial = fence.try_signal
    monkeypatch.setattr(fence, "try_signal", lambda account: counted_trial(account) and trial)
    before = node.site_files()
    result = put_up_fence(node, mode=mode)
    assert ([one["rule"] for one in result["findings"]], result["changed"]) == (["setting-refused"], False)
    assert node.site_files() == before


def test_a_fence_that_fails_its_trial_is_not_left(node, bpftool):
    before, bpftool.notices = node.site_files(), False
    assert ("did not notice" in put_up_fence(node)["findings"][0]["summary"], node.site_files()) == (True, before)


@pytest.mark.parametrize(("is_recorded", "enabled", "loaded", "has_file"), [(1, 1, 1, 1), (0, 1, 0, 0), (1, 2, 0, 1)])
def test_audit_rules_are_proven_and_the_sites_stay(node, monkeypatch, is_recorded, enabled, loaded, has_file):
    auditctl = node.deadline.tools["auditctl"] = FakeAuditctl()
    auditctl.enabled, node.files.texts["/usr/bin/auditctl"] = enabled, ""
    monkeypatch.setattr(audit_rules, "kill_is_recorded", lambda path: is_recorded)
    node.apply("signal_audit", lambda run: signal_audit.decide(run.facts, node.system.auditd))
    assert (len(auditctl.rules) > 1, signal_audit.RULES_FILE in node.files.texts) == (loaded, has_file)
    node.revert("signal_audit")
    assert (auditctl.rules, signal_audit.RULES_FILE in node.files.texts) == (FakeAuditctl().rules, False)
