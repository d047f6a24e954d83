"""The probe, and the roles on sites that are not tidy. The Molecule scenarios have the plain case."""

import json
import re

import pytest

from lab import condor, engine, incidents, memo, playbooks
from lab.engine import findings
from lab.host import wait_for

SITE = "/etc/condor/config.d/50-site"
OURS = "/etc/condor/config.d/99-roost-settings.conf"
LOCAL = "/etc/condor/condor_config.local"
SITE_CODE = """
STARTER.STARTER_JOB_HOOK_KEYWORD = SITE
starter_default_job_hook_keyword = SITE
SITE_HOOK_JOB_EXIT = /srv/site-code
SITE_HOOK_PREPARE_JOB = /srv/site-code
STARTER.USER_JOB_WRAPPER = /srv/wrapper
"""


def harden_settings(node, requested):
    """Through the engine, for cases that differ only in the node."""
    source = f"""
from _engine.harden.fulfil import fulfil
from _engine.harden.roles.condor_settings import decide
from _engine.harden.run import RunOptions, run_role
work = lambda run: fulfil(run, decide(run.facts, {requested!r}, {{}}, False, run.system.users))
result = run_role(system(), "condor_settings", policy(), RunOptions(), work)[0]"""
    return engine.call(node, source)


@pytest.fixture
def node(node):
    before = memo.files_of(node)
    yield node
    node.run(f"rm -f {SITE} {LOCAL}")
    playbooks.module(node, "role_revert")
    assert {line for line in memo.files_of(node) ^ before if "roost" in line} == set()


def test_the_probe_tells_what_a_job_experiences_under_the_wrapper_and_runs_no_hook(node):
    live = condor.start_job(node, incidents.DAEMON)
    node.write("/srv/site-code", "#!/bin/sh\ntouch /dev/shm/site-code-ran /srv/jobs/site-code-ran\n", "755")
    node.write("/srv/wrapper", '#!/bin/sh\nid -un >> /srv/jobs/wrapped\nexec "$@"\n', "755")
    node.run("chmod 777 /srv/jobs")
    node.write(SITE, SITE_CODE)
    plain = playbooks.module(node, "starter_probe")
    assert (plain["outcome"], plain["changed"], plain["pid_namespace"]) == ("ran", False, False)
    assert node.run("cat /srv/jobs/wrapped").split() == ["bin"] * 5
    assert {"exit code 0", "exit code 3", "signal 9"} < set(plain["endings"].values())
    assert [plain[name] for name in ("in_job_cgroup", "own_process_group", "daemon_cleaned_up")] == [True] * 3

    assert playbooks.module(node, "starter_probe", {"settings": {"USE_PID_NAMESPACES": True}})["outcome"] == "failed"
    loose = playbooks.module(node, "starter_probe", {"settings": {"BASE_CGROUP": ""}})
    assert (loose["in_job_cgroup"], loose["daemon_cleaned_up"]) == (False, False)
    assert playbooks.run("harden", "-l", node.name, condor_settings_disable_swap=True).host(node)["changes"]

    assert node.run("find /run /sys/fs/cgroup /srv /dev/shm -name '*roost-probe*' -o -name site-code-ran") == ""
    assert not node.succeeds("pgrep -u bin -r S,R")
    assert node.is_running(incidents.daemon_of(live))
    assert live.finish() == 0


def test_a_daemon_that_is_slow_to_start_is_still_seen_to_outlive_its_job(node):
    node.write("/srv/slow/setsid", '#!/bin/sh\nsleep 3\nexec /usr/bin/setsid "$@"\n', "755")
    node.write("/srv/slow/wrapper", '#!/bin/sh\nexport PATH=/srv/slow:$PATH\nexec "$@"\n', "755")
    settings = {"BASE_CGROUP": "", "USER_JOB_WRAPPER": "/srv/slow/wrapper"}
    probed = playbooks.module(node, "starter_probe", {"settings": settings})
    assert (probed["outcome"], probed["daemon_cleaned_up"]) == ("ran", False)


@pytest.mark.parametrize(
    "text",
    [
        "BASE_CGROUP =\r\nUSE_PROCESS_GROUPS = false\r\n",
        "BASE_CGROUP =\nUSE_PROCESS_GROUPS = false",
        "base_cgroup=\n\tUse_Process_Groups\t= FALSE  \n",
        "BASE_CGROUP = \\\n\nUSE_PROCESS_GROUPS = \\\n  false\n",
        "OFF = false\nBASE_CGROUP = $(UNSET)\nUSE_PROCESS_GROUPS @=end\n$(OFF)\n@end\n",
    ],
    ids=["crlf", "no-final-newline", "case-and-tabs", "continued", "macros"],
)
def test_untidy_site_files_give_the_same_settings(node, text):
    node.write(SITE, text)
    assert len(findings(engine.audit(node), "base-cgroup-wrong", "process-groups-off")) == 2
    assert harden_settings(node, {"USE_PROCESS_GROUPS": "true"})["findings"] == []
    assert node.run(f"grep -v '^#' {OURS}").splitlines() == ["BASE_CGROUP = htcondor", "USE_PROCESS_GROUPS = true"]
    assert findings(engine.audit(node), "base-cgroup-wrong", "process-groups-off", "setting-overridden") == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (SITE, "STARTER.CGROUP_MEMORY_LIMIT_POLICY = soft"),
        (LOCAL, "cgroup_memory_limit_policy = none"),
        (LOCAL, 'CGROUP_MEMORY_LIMIT_POLICY = "hard"'),
    ],
)
def test_a_site_file_that_wins_is_named_with_its_line(node, path, line):
    node.write(path, f"# A comment\n{line}\n")
    result = harden_settings(node, {"CGROUP_MEMORY_LIMIT_POLICY": "hard"})
    for part in (result, engine.audit(node)):
        (overridden,) = findings(part, "setting-overridden")
        assert f"({path}, line 2)" in overridden["summary"]


@pytest.mark.slow
def test_a_failed_probe_installs_nothing_and_is_remembered(node):
    def probes():
        return int(node.run("journalctl --sync; journalctl _PID=1 | grep -c 'Starting roost-probe' || true"))

    breaking = {"extra": {"MOUNT_UNDER_SCRATCH": "3 + 4"}}
    refused = playbooks.module(node, "condor_settings", breaking)
    assert (refused["failed"], refused["changed"], refused["findings"][0]["rule"]) == (False, False, "setting-refused")
    assert not node.succeeds(f"test -e {OURS}")
    count = probes()
    assert playbooks.module(node, "condor_settings", breaking)["findings"] == refused["findings"]
    assert probes() == count > 0

    node.write(SITE, "MOUNT_UNDER_SCRATCH = 1 + 2\n")
    (unproven,) = playbooks.module(node, "condor_settings", breaking)["findings"]
    assert (unproven["rule"], probes() > count) == ("setting-unproven", True)


@pytest.mark.slow
def test_a_stricter_policy_counts_the_jobs_over_their_request_and_a_purge_is_noticed(node):
    node.write(SITE, "CGROUP_MEMORY_LIMIT_POLICY = none\n")
    hog = 'python3 -c \'x = b"x" * (200 << 20); open("full", "w"); import signal; signal.pause()\' &'
    queued = [condor.submit(node, body) for body in ("", f"{hog}\nuntil test -e full; do sleep 0.1; done")]
    _, big = (condor.await_start(node, *job) for job in queued)
    result = playbooks.module(node, "condor_settings", {"memory_policy": "hard", "extra": {"KILLING_TIMEOUT": 31}})
    assert result["notes"][0].startswith(f"1 of 2 running jobs use more memory than they asked for ({big.id})")
    assert result["pending"] == "reconfig"
    assert findings(engine.audit(node), "managed-file-changed") == []
    node.run(f"rm {OURS}")
    assert f"{OURS}, written by" in findings(engine.audit(node), "managed-file-changed")[0]["summary"]


@pytest.mark.slow
def test_a_run_keeps_what_it_is_not_given_and_absent_removes_one_setting(node):
    given = {"condor_settings_disable_swap": True, "condor_settings_extra": {"ROOST_TEST_A": 1, "ROOST_TEST_B": 2}}
    playbooks.run("harden", "-l", node.name, watch_enabled=True, watch_repair=True, exempt_accounts=["bob"], **given)
    before = memo.files_of(node)
    again = playbooks.run("harden", "-v", "-l", node.name, watch_enabled=True)
    assert (memo.files_of(node), again.host(node)["changes"]) == (before, [])
    summary = again.output.partition("Kept from an earlier run")[2]
    assert [kept for kept in ("DISABLE_SWAP_FOR_JOB = true", "repair = true", "bob") if kept not in summary] == []

    removing = "-eroost_condor_settings_disable_swap=absent"
    playbooks.run("harden", "-l", node.name, removing, condor_settings_extra={"ROOST_TEST_A": "absent"})
    assert node.run(f"grep -v '^#' {OURS}") == "ROOST_TEST_B = 2"


@pytest.mark.slow
def test_render_only_writes_on_the_controller(node):
    node.write(SITE, "BASE_CGROUP =\n")
    before = memo.files_of(node)
    playbooks.run("harden", "-l", node.name, render_only="yes")
    assert memo.files_of(node) == before
    assert (
        "BASE_CGROUP = htcondor\n"
        in (playbooks.report_dir() / "rendered" / node.name / OURS.split("/")[-1]).read_text()
    )


def test_delegation_from_the_diff_over_a_deferred_reload_to_the_restart(own_node):
    node = own_node(files=incidents.NO_DELEGATION)
    job, before = condor.start_job(node), memo.files_of(node)
    assert "+Delegate=yes" in playbooks.run("harden", "-l", node.name, "--check", "--diff").output
    assert memo.files_of(node) == before

    deferred = playbooks.module(node, "systemd_delegation", {"defer_reload": True})
    assert [step["step"] for step in deferred["pending_steps"]] == ["reload", "restart"]
    node.run("mknod /dev/nvidia0 c 1 3; systemd-run -q --unit=docker-" + "a" * 64 + " sleep 900")
    assert "could take the GPUs" in playbooks.module(node, "systemd_delegation")["notes"][0]
    assert node.run("rm /dev/nvidia0; systemctl show --value -p Delegate condor") == "no"

    hardened = playbooks.run("harden", "-l", node.name)
    assert [change["change"] for change in hardened.host(node)["changes"]] == ["systemctl daemon-reload"]
    assert f"pending   restart on {node.name}" in hardened.output
    again = playbooks.run("harden", "-l", node.name, "-vvv")
    assert re.search(rf"{node.name} +: ok=\d+ +changed=0", again.output)
    assert again.output.count("Using module file") == 1
    assert job.finish() == 0

    node.wait_until("! pgrep -x condor_shadow")
    rolled = playbooks.run("rollout", "-l", node.name, rollout_restart=True).host(node)
    assert (rolled["rollout"]["steps"], rolled["pending"]) == (
        ["close to new jobs", "restart HTCondor", "reopen", "verified"],
        [],
    )


@pytest.mark.parametrize("ansible", [playbooks.NEWEST, playbooks.OLDEST], ids=["newest", "2.16"])
@pytest.mark.slow
def test_ways_of_writing_a_boolean(node, ansible):
    def predicted(*extra):
        others = [f"-eroost_{name}_enabled=false" for name in ("systemd_delegation", "cgroup_v2", "pid_namespaces")]
        run = playbooks.run(
            "harden",
            "-l",
            node.name,
            "--check",
            "--diff",
            *others,
            *extra,
            ansible=ansible,
            status=None,
            job_accounts=["bob"],
        )
        return (
            {change["role"] for change in run.host(node)["changes"]},
            "+DISABLE_SWAP_FOR_JOB = true" in run.output,
            run.status,
        )

    for value in ("yes", "true", True):
        given = json.dumps({"roost_job_escapes_enabled": value, "roost_condor_settings_disable_swap": value})
        assert predicted("-e", given) == ({"job_escapes", "condor_settings"}, True, 0)
    assert predicted("-e", "roost_job_escapes_enabled=false") == (set(), False, 0)
    refused = playbooks.run("harden", "-l", node.name, "-eroost_job_escapes_enabled=perhaps", ansible=ansible, status=2)
    assert "roost_job_escapes_enabled" in refused.output.partition("fatal: ")[2]


@pytest.mark.slow
def test_job_escapes_honours_allow_files_and_revert_keeps_later_edits(node):
    assert "set roost_job_accounts" in playbooks.module(node, "job_escapes")["msg"]
    node.write("/etc/cron.allow", "alice\nbob\n")
    deny = node.run("cat /etc/at.deny")
    assert playbooks.module(node, "job_escapes", {"job_accounts": ["ali*"]})["changed"]
    assert [node.succeeds(f"echo | runuser -u {user} -- crontab -") for user in ("alice", "bob", "guest")] == [
        False,
        True,
        False,
    ]
    wait_for("logind to read its files", lambda: not findings(engine.audit(node), "remove-ipc-on"))

    node.run("echo guest >> /etc/at.deny")
    playbooks.run("revert", "-l", node.name, revert_roles=["job_escapes"])
    assert node.run("cat /etc/cron.allow; rm /etc/cron.allow") == "alice\nbob"
    assert node.run("cat /etc/at.deny") == f"{deny}\nguest"
