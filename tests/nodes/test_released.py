"""Nodes as the releases left them: hardened, and in the middle of a rollout."""

import base64
import json
import lzma
import re
import subprocess

import pytest

from lab import condor, incidents, lifecycle, memo, playbooks, pool
from lab.engine import findings
from lab.host import CHECKOUT
from tools.stranger import Stranger

RELEASED = CHECKOUT / "tests/released/056f644"
SITE = {"/etc/condor/config.d/50-site": "BASE_CGROUP =\n", "/etc/at.allow": "alice\nbob\n", **incidents.NO_DELEGATION}
ROLES = {"job_accounts": ["alice"], "job_escapes_enabled": True, "watch_enabled": True}
COMMANDS = {
    "jobs": (),
    "who": ("PID",),
    "audit": ("--ignore",),
    "explain": ("JOB", "--since", "--until", "--log-dir", "--timezone"),
    "repair": ("--apply", "--min-age", "--max-jobs"),
    "tick": (),
}


def names_in(published):
    """Of ClassAd attributes, and of metrics with their types."""
    return set(re.findall(r"^Roost\w+|^# TYPE .*", published, re.MULTILINE))


def as_released(node):
    ledger = lzma.decompress((RELEASED / "ledger.json.xz").read_bytes())
    for edit in (edit for edits in json.loads(ledger)["edits"].values() for edit in edits):
        content = edit.get("content")
        if edit["kind"] == "file":
            raw = base64.b64decode(content["base64"]) if isinstance(content, dict) else content
            node.write(edit["path"], raw, f"{edit['mode']:o}")
    node.write("/etc/cron.deny", "alice\n")
    node.write("/etc/at.allow", "#roost# alice\nbob\n")
    node.write("/var/lib/roost/ledger.json", ledger, "600")
    node.run("systemctl daemon-reload; systemctl start roost-watch.timer; condor_reconfig")
    node.wait_until('test "$(condor_config_val -startd START)" = false')


@pytest.fixture
def upgraded(own_node):
    node = own_node(image="forky", files=SITE)
    before = memo.files_of(node)
    as_released(node)
    return node, before


def test_its_rollout_is_finished_and_its_pid_namespaces_stay(upgraded):
    node, _ = upgraded
    part = playbooks.run("rollout", rollout_restart=True, rollout_poll=1, **ROLES).host(node)
    assert (part["rollout"]["steps"][-2:], pool.takes_jobs(node)) == (["reopen", "verified"], True)
    assert findings(part, "managed-file-changed", "ledger-lost") == []
    assert node.run("condor_config_val USE_PID_NAMESPACES") == "true"
    cluster = condor.queue_shell(node, "exit 3")
    assert condor.outcome(node, cluster, "ExitCode") == ["3"]


def test_all_that_it_did_is_reverted(upgraded):
    node, before = upgraded
    playbooks.run("revert")
    assert (memo.files_of(node), pool.takes_jobs(node)) == (before, True)


@pytest.mark.slow
def test_pid_namespaces_stay_with_a_warning_for_a_site_that_asks(upgraded):
    node, _ = upgraded
    run = playbooks.run("harden", pid_namespaces_enabled=True)
    (warning,) = findings(run.host(node), "setting-changes-outcomes")
    assert "a job that cannot be executed would end with exit code 0" in warning["summary"]
    assert ("[WARNING]" in run.output, node.run("condor_config_val USE_PID_NAMESPACES")) == (True, "true")


@pytest.mark.slow
def test_without_the_ledger_its_unmarked_line_is_named(upgraded):
    node, _ = upgraded
    node.run("rm -r /var/lib/roost")
    assert "alice in /etc/cron.deny" in playbooks.run("revert", status=2).host(node)["failures"][0]
    assert node.run("find /etc /usr/local -name '*roost*'") == ""


def test_the_command_reads_its_settings_and_offers_and_publishes_what_it_did(own_node):
    node = own_node()
    playbooks.module(node, "watch")
    node.write("/etc/roost/watch.json", (RELEASED / "watch.json").read_text())
    for job in [condor.start_job(node, incidents.DAEMON, user=user) for user in ("alice", "bob")]:
        job.kill_starter()
    spared = node.run("roost repair")
    assert ("the account bob is exempt" in spared, "min_age is 600 s" in spared) == (True, True)
    for command, options in COMMANDS.items():
        assert [one for one in ("--json", *options) if one not in node.run(f"roost {command} --help")] == []

    node.run("roost tick")
    for name, path in (("classad", "/run/roost"), ("roost.prom", "$(dirname $(find /var/lib -name roost.prom))")):
        assert set() < names_in((RELEASED / name).read_text()) <= names_in(node.run(f"cat {path}/{name}"))


def release(tmp_path, commit):
    """A user who has that release installed."""
    source = tmp_path / "source"
    source.mkdir()
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", commit], capture_output=True, check=False)
    assert archive.returncode == 0, f"this test needs the commit {commit}: fetch the whole history"
    subprocess.run(["tar", "-xC", source], input=archive.stdout, check=True)
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.run("ansible-galaxy", "collection", "install", source)
    return user


# The steps by which each release took a node into a phase. The roles run after the step harden.
CLOSED = ("harden", "hardened", "close")
WAYS = {
    "056f644": {
        "enlisted": ("enlist",),
        "hardening": ("harden",),
        "hardened": ("harden", "hardened"),
        "closed": CLOSED,
        "restarted": (*CLOSED, "restart"),
        "halted": (*CLOSED, "fail"),
    },
    "fea50a8": {
        "hardening": ("harden",),
        "closed": CLOSED,
        "maintaining": (*CLOSED, "maintain"),
        "maintained": (*CLOSED, "maintain", "maintained"),
        "restarted": (*CLOSED, "restart"),
        "soaking": (*CLOSED, "restart", "verify"),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("commit", WAYS)
def test_a_rollout_that_a_release_left_in_any_phase_is_finished(tmp_path, commit):
    ways = WAYS[commit]
    options = {"056f644": "campaign=c", "fea50a8": "campaign=c name=k7 soak=true"}[commit]
    try:
        manager, nodes = pool.start_pool("cm", dict.fromkeys(ways, lifecycle.Spec(files=incidents.NO_DELEGATION)))
        user = release(tmp_path, commit)
        for step in ("enlist", "harden", "hardened", "close", "maintain", "maintained", "restart", "verify", "fail"):
            hosts = ",".join(phase for phase, steps in ways.items() if step in steps)
            if hosts:
                module = ("-m", "roost.htcondor.rollout_step", "-a", f"step={step} {options}")
                user.run("ansible", "-i", user.inventory, hosts, *module)
            if step == "harden":
                user.run("ansible", "-i", user.inventory, hosts, "-m", "roost.htcondor.systemd_delegation")

        (tmp_path / "tasks.yml").write_text("- ansible.builtin.shell: echo ran >> /srv/log\n")
        again = {"rollout_restart": True, "rollout_poll": 1, "rollout_max_closed": 6, "rollout_clear": True}
        if commit == "fea50a8":
            again |= {"rollout_task_file": str(tmp_path / "tasks.yml"), "rollout_name": "k7"}
        run = playbooks.run("rollout", **again)
        assert run.report["progress"]["stages"]["done"] == sorted(ways)
        for node in nodes:
            assert (node.name, run.host(node)["pending"], pool.takes_jobs(node)) == (node.name, [], True)
            assert node.succeeds("test -e /srv/log") == (commit == "fea50a8" and node.name != "maintained")
        assert condor.start_job(nodes[-1], schedd=manager).finish() == 0
    finally:
        lifecycle.stop_all()
