"""A rollout that real jobs judge, and the site's maintenance, on real pools."""

import os
import re
import signal
import subprocess

import pytest

from lab import condor, lifecycle, playbooks, pool
from lab.lifecycle import Spec

pytestmark = pytest.mark.slow

PICKY = '#!/bin/sh\ncase "$*" in *probe*) exec "$@" ;; esac\nkill -9 $$\n'
TASKS = """
- ansible.builtin.shell: |
    echo "starters $(pgrep -cx condor_starter)" >> /srv/log
    while test -e /srv/wait; do sleep 0.1; done
- ansible.builtin.set_fact: {roost_rollout_needs: restart}
"""


@pytest.fixture
def start():
    yield lambda count, image="trixie": pool.start_pool("cm", {f"wn{n + 1}": Spec(image) for n in range(count)})
    lifecycle.stop_all()


def stream(manager, node, script="sleep 2", user="alice"):
    more = f'max_materialize = 1\nrequirements = TARGET.Machine == "{node.name}"'
    return condor.queue_shell(manager, script, 5000, user, more)


def setting_of(node, name):
    return node.run(f"condor_config_val {name} || true")


@pytest.mark.parametrize("image", ["trixie", "forky"])
def test_real_jobs_stop_a_bad_setting_at_the_canary_and_let_a_good_one_through(start, image):
    manager, nodes = start(2, image)
    streams = [stream(manager, node) for node in nodes]
    for node in nodes:
        node.write("/srv/picky", PICKY, "755")
        node.write("/srv/plain", '#!/bin/sh\nexec "$@"\n', "755")
        node.write("/etc/condor/config.d/50-site", "USER_JOB_WRAPPER = /srv/plain\n")
        node.run("condor_reconfig")
        node.wait_until("test $(grep -c '^[*]' /var/log/condor/startd_history) -ge 3")

    bad = playbooks.run("rollout", status=2, condor_settings_extra={"USER_JOB_WRAPPER": "/srv/picky"})
    (canary,) = (node for node in nodes if bad.host(node)["status"] == "failed")
    (other,) = set(nodes) - {canary}
    assert re.search("real jobs of alice failed after the change.*died on signal 9", bad.host(canary)["failures"][0])
    assert [(setting_of(node, "USER_JOB_WRAPPER"), pool.takes_jobs(node)) for node in (canary, other)] == [
        ("/srv/plain", False),
        ("/srv/plain", True),
    ]
    assert [node.succeeds("grep -r picky /var/log/condor") for node in (canary, other)] == [True, False]
    assert bad.report["progress"]["stages"]["failed"] == [canary.name]

    since = manager.run("date +%s")
    for node in nodes:
        stream(manager, node, "sleep 1; kill -9 $$", "bob")
    good = playbooks.run(
        "rollout", rollout_clear=True, rollout_soak_required=True, condor_settings_extra={"JOB_RENICE_INCREMENT": 7}
    )
    for node in nodes:
        assert re.fullmatch(r"[0-9]+ real jobs started well", good.host(node)["rollout"]["steps"][-2])
        assert (setting_of(node, "JOB_RENICE_INCREMENT"), pool.takes_jobs(node)) == ("7", True)
    later = f"-constraint 'member(ClusterId, {{{','.join(streams)}}}) && JobStartDate > {since}'"
    assert set(manager.run(f"condor_history {later} -af NumJobStarts ExitCode").splitlines()) == {"1 0"}


def test_an_idle_pool_goes_on_and_says_so_unless_the_soak_is_demanded(start):
    _, (first, second) = start(2)
    demanded = {"rollout_soak_required": True, "rollout_soak_timeout": 2, "rollout_poll": 1}
    stopped = playbooks.run("rollout", status=2, condor_settings_extra={"JOB_RENICE_INCREMENT": 7}, **demanded)
    assert ("too few real jobs" in stopped.host(first)["failures"][0], setting_of(second, "JOB_RENICE_INCREMENT")) == (
        True,
        "0",
    )
    run = playbooks.run("rollout", condor_settings_extra={"JOB_RENICE_INCREMENT": 7})
    assert "wn[1-2]: no real job has shown the change" in run.output


def killed_when(condition, **variables):
    """Start a rollout, and kill it as soon as the shell condition holds on the node."""
    node, script = condition
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(playbooks.command("rollout", **variables), start_new_session=True, **quiet) as running:
        try:
            node.run(f"timeout 300 sh -c 'until {script}; do sleep 0.05; done'")
        finally:
            os.killpg(running.pid, signal.SIGKILL)
    node.wait_until("! pgrep -f 'Ansibal[l]Z|python3$'")


def in_phase(node, phase):
    return node, f'grep -qs "phase.: .{phase}." /var/lib/roost/ledger.json'


def test_the_tasks_run_once_however_often_the_playbook_is_killed(start, tmp_path):
    manager, (first, second) = start(2)
    (tmp_path / "tasks.yml").write_text(TASKS)
    tasks = {"rollout_task_file": str(tmp_path / "tasks.yml"), "rollout_name": "k7", "rollout_poll": 1}
    jobs = [condor.start_job(node, schedd=manager) for node in (first, second)]

    assert "get the site's tasks k7" in playbooks.run("rollout", "--check", **tasks).host(second)["rollout"]["waiting"]
    for phase in ("hardening", "hardened", "closed"):
        killed_when(in_phase(first, phase), **tasks)
    playbooks.run("rollout", rollout_one_pass=True, **tasks)
    progress = playbooks.run("progress")
    assert re.search(rf"wn1 waits for job {jobs[0].id} of \w+, .* old", progress.output)
    assert (progress.report["progress"]["closed_cores"], progress.report["progress"]["stages"]["waiting"]) == (
        8,
        ["wn2"],
    )
    assert [node.succeeds("test -e /srv/log") for node in (first, second)] == [False, False]

    assert [job.finish() for job in jobs] == [0, 0]
    killed_when((first, "grep -qs maintained /var/lib/roost/ledger.json"), **tasks)
    for phase in ("closed", "restarted", "done"):
        killed_when(in_phase(first, phase), **tasks)

    second.run("touch /srv/wait")
    killed_when((second, "test -e /srv/log && rm /srv/wait"), **tasks)
    halted = playbooks.run("rollout", status=2, **tasks)
    assert ("were interrupted" in halted.host(second)["failures"][0], pool.takes_jobs(second)) == (True, False)
    playbooks.run("rollout", rollout_clear=True, rollout_tasks_done=True, **tasks)
    playbooks.run("rollout", **tasks)
    assert [(node.run("cat /srv/log"), pool.takes_jobs(node)) for node in (first, second)] == [("starters 0", True)] * 2

    playbooks.run("rollout", "-l", "wn1", **{**tasks, "rollout_name": "k8"})
    assert len(first.run("cat /srv/log").splitlines()) == 2


def test_a_node_that_is_lost_during_the_tasks_halts_the_rollout(start, tmp_path):
    _, (first, second) = start(2)
    (tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "tasks.yml").write_text(
        f"- ansible.builtin.ping:\n  vars: {{ansible_ssh_executable: {tmp_path}/ssh}}\n"
    )
    run = playbooks.run("rollout", status=None, rollout_task_file=str(tmp_path / "tasks.yml"), rollout_name="x")
    assert "failures" in run.host(first), run.output
    assert (run.status != 0, "unreachable during the site's tasks" in run.host(first)["failures"][0]) == (True, True)
    assert [pool.takes_jobs(node) for node in (first, second)] == [False, True]
