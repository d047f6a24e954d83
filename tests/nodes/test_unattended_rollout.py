"""What has to hold before a site can leave a rollout alone: done means done, and every run ends."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

from lab import condor, incidents, lifecycle, playbooks, pool
from lab.host import wait_for
from lab.lifecycle import Spec
from tools.stranger import Stranger

pytestmark = pytest.mark.slow

QUICK = {"rollout_poll": 1, "rollout_soak_timeout": 0}
RESTART = {**QUICK, "rollout_restart": True}
STOPS_HTCONDOR = "- ansible.builtin.shell: systemctl stop condor; test -e /srv/mended && echo ran >> /srv/log\n"
INTO_A_USERS_SCOPE = """
if test -z "$XDG_RUNTIME_DIR"; then XDG_RUNTIME_DIR=/run/user/$(id -u) exec systemd-run --quiet --user --scope $0; fi
"""


@pytest.fixture
def start():
    def start(count, image="trixie"):
        spec = Spec(image, files=incidents.NO_DELEGATION)
        manager, nodes = pool.start_pool("cm", {f"wn{number + 1}": spec for number in range(count)})
        for node in nodes:
            pool.watch_door(node)
        return manager, nodes

    yield start
    lifecycle.stop_all()


def maintenance(tmp_path, tasks):
    (tmp_path / "tasks.yml").write_text(tasks)
    return {**QUICK, "rollout_task_file": str(tmp_path / "tasks.yml"), "rollout_name": "k7"}


def stages(run):
    return {stage: hosts for stage, hosts in run.report["progress"]["stages"].items() if hosts}


def busy(manager, nodes):
    queued = [condor.submit(node, schedd=manager) for node in nodes]
    return [condor.await_start(node, *job, manager) for node, job in zip(nodes, queued, strict=True)]


@contextlib.contextmanager
def running(log, **variables):
    """A rollout with Ansible's default output, which is killed if it has not ended."""
    argv = [word for word in playbooks.command("rollout", **variables) if "DISPLAY_SKIPPED_HOSTS" not in word]
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        with subprocess.Popen(argv, start_new_session=True, **streams) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


def await_drain(process, log, node):
    def is_draining():
        assert process.poll() is None, log.read_text()
        return re.search(rf"{node.name}: closed, and waiting", log.read_text())

    wait_for(f"{node.name} to drain", is_draining, timeout=400)


def times_asked(node):
    return len(node.run("journalctl -q -t ansible-roost.htcondor._rollout_step").splitlines())


def await_polls(node, count):
    before = times_asked(node)
    wait_for(f"{count} polls", lambda: times_asked(node) >= before + count, timeout=200)


@pytest.mark.parametrize("ansible", [playbooks.NEWEST, playbooks.OLDEST], ids=["newest", "oldest"])
def test_three_busy_nodes_take_few_lines_and_waiting_takes_none(start, tmp_path, ansible):
    manager, nodes = start(3)
    log, jobs = tmp_path / "log", busy(manager, nodes)
    for node in nodes:
        condor.queue_shell(
            manager, "sleep 3", 5000, more=f'max_materialize = 1\nrequirements = Machine == "{node.name}"'
        )
    with running(log, ansible=ansible, rollout_restart=True, rollout_poll=1, rollout_soak_timeout=30) as process:
        await_drain(process, log, nodes[0])
        await_polls(nodes[0], 2)
        lines, asked = len(log.read_text().splitlines()), times_asked(nodes[2])
        await_polls(nodes[0], 5)
        assert (len(log.read_text().splitlines()), times_asked(nodes[2])) == (lines, asked)
        assert jobs[0].finish() == 0
        waiting = dict(zip(nodes[1:], jobs[1:], strict=True))
        while waiting:
            closed = wait_for("a closed node", lambda: [node for node in waiting if pool.closings(node)], timeout=400)
            await_drain(process, log, closed[0])
            assert waiting.pop(closed[0]).finish() == 0
        assert process.wait(400) == 0, log.read_text()
    print(len(log.read_text().splitlines()), "lines")
    assert playbooks.last_report()["progress"]["stages"]["done"] == ["wn1", "wn2", "wn3"]
    assert len(log.read_text().splitlines()) <= 300


def test_a_clear_makes_no_node_done_on_which_the_tasks_have_stopped_htcondor(start, tmp_path):
    manager, (first, second) = start(2)
    tasks = maintenance(tmp_path, STOPS_HTCONDOR)
    for variables in (tasks, {**QUICK, "rollout_clear": True}, {**tasks, "rollout_clear": True}):
        run = playbooks.run("rollout", status=2, **variables)
        assert (stages(run), "verified" in run.host(first)["rollout"]["steps"]) == (
            {"failed": ["wn1"], "waiting": ["wn2"]},
            False,
        )
    for node in (first, second):
        node.run("touch /srv/mended")
    assert stages(playbooks.run("rollout", rollout_clear=True, **tasks)) == {"done": ["wn1", "wn2"]}
    assert [node.run("cat /srv/log") for node in (first, second)] == ["ran", "ran"]
    assert condor.start_job(first, schedd=manager).finish() == 0


def test_a_node_that_has_left_the_collector_is_named_and_counts_against_the_bound(start, tmp_path):
    manager, (first, second) = start(2)
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.sit_beside(manager)
    user.install("tarball")
    (tmp_path / "pool.htcondor.yml").write_text("plugin: roost.htcondor.collector\npool: 192.0.2.1\n")
    tasks = [f"-eroost_{name}={value}" for name, value in maintenance(tmp_path, STOPS_HTCONDOR).items()]

    def play(playbook, *arguments):
        command = f"ansible-playbook -i pool.htcondor.yml roost.htcondor.{playbook} {' '.join(arguments)}"
        said = user.run("sh", "-c", f"{command}; echo status $?")
        return said, playbooks.last_report(tmp_path / "roost-report")

    assert "status 2" in play("rollout", *tasks)[0]
    manager.wait_until("! condor_status -af Machine | grep wn1")
    second.run("touch /srv/mended")
    said, report = play("rollout", *tasks, "-eroost_rollout_clear=true")
    assert ("status 2" in said, "The rollout is not done: it had wn1" in said) == (True, True)
    assert "the bound is 1, with 1 node closed" in report["hosts"]["wn2"]["rollout"]["waiting"]
    assert (report["progress"]["stages"]["lost"], pool.closings(second)) == (["wn1"], [])
    for playbook in ("audit", "progress"):
        (lost,) = play(playbook)[1]["lost"]
        assert (lost["node"], lost["rollout"]) == (first.name, {"stage": "failed", "closed": True})


def test_a_second_rollout_refuses_and_names_the_first(start, tmp_path):
    manager, nodes = start(2)
    playbooks.run("harden", "--tags", "job_escapes", job_escapes_enabled=True, job_accounts=["alice"])
    log, jobs = tmp_path / "log", busy(manager, nodes)
    with running(log, **RESTART) as process:
        await_drain(process, log, nodes[0])
        ledgers = [node.run("cat /var/lib/roost/ledger.json") for node in nodes]
        second = playbooks.run("rollout", status=2, rollout_clear=True, rollout_max_closed=2, **RESTART)
        assert re.search(rf"Another rollout has wn\[1-2\]: that of \S+ on \S+ \(process {process.pid}\)", second.output)
        assert f"(process {process.pid}) has wn[1-2]" in playbooks.run("progress").output
        assert [node.run("cat /var/lib/roost/ledger.json") for node in nodes] == ledgers
        assert [job.finish() for job in jobs] == [0, 0]
        assert process.wait(400) == 0, log.read_text()
    assert pool.most_closed_at_once(nodes) == 1
    assert [node.succeeds("grep alice /etc/cron.deny") for node in nodes] == [True, True]
    direct = playbooks.module(nodes[0], "_rollout_step", {"order": {"step": "fail"}})
    assert "Only the playbook" in direct["msg"]


def test_an_interrupted_maintenance_is_not_finished_without_its_tasks(start, tmp_path):
    manager, (node,) = start(1)
    tasks = maintenance(tmp_path, "- ansible.builtin.shell: echo ran >> /srv/log\n")
    log, (job,) = tmp_path / "log", busy(manager, [node])
    with running(log, rollout_restart=True, **tasks) as process:
        await_drain(process, log, node)
    assert job.finish() == 0
    assert "the rollout needs roost_rollout_name=k7 and its roost_rollout_task_file" in playbooks.run("progress").output
    (failure,) = playbooks.run("rollout", status=2, **RESTART).host(node)["failures"]
    assert ("would lose the site's tasks k7" in failure, pool.takes_jobs(node)) == (True, False)
    steps = playbooks.run("rollout", **tasks).host(node)["rollout"]["steps"]
    assert steps == ["the site's tasks k7", "restart HTCondor", "reopen", "verified"]
    assert node.run("cat /srv/log") == "ran"


def test_a_job_that_moves_itself_into_a_users_scope_halts_nothing(start):
    """Once before the verification, and once during the soak."""
    manager, (node,) = start(1)
    node.run("loginctl enable-linger alice")
    node.wait_until("test -S /run/user/$(id -u alice)/systemd/private")
    one_step = {"rollout_one_pass": True, "rollout_soak_timeout": 600, "rollout_soak_jobs": 1}

    def moved_job():
        job = condor.start_job(node, INTO_A_USERS_SCOPE, schedd=manager)
        node.wait_until(f"grep user.slice /proc/{job.pid}/cgroup")
        return job

    playbooks.run("rollout", rollout_restart=True, rollout_poll=1, rollout_soak_timeout=0)
    playbooks.run("rollout", condor_settings_extra={"JOB_RENICE_INCREMENT": 7}, **one_step)
    first = moved_job()
    assert stages(playbooks.run("rollout", condor_settings_extra={"JOB_RENICE_INCREMENT": 7}, **one_step)) == {
        "soaking": ["wn1"]
    }
    assert first.finish() == 0
    second = moved_job()
    condor.queue_shell(manager, "sleep 1", 15)
    run = playbooks.run(
        "rollout", condor_settings_extra={"JOB_RENICE_INCREMENT": 7}, rollout_poll=1, rollout_soak_timeout=60
    )
    assert (stages(run), second.finish()) == ({"done": ["wn1"]}, 0)


def test_a_canary_that_stops_during_its_soak_fails_the_run_and_progress_calls_no_node_done(start, tmp_path):
    _, (first, second) = start(2)
    assert stages(playbooks.run("progress")) == {"not enlisted": ["wn1", "wn2"]}
    log = tmp_path / "log"
    with running(log, rollout_poll=1, rollout_soak_timeout=30) as process:
        wait_for("the soak", lambda: "wn1: soaking" in log.read_text(), timeout=400)
        first.run("systemctl stop condor")
        assert process.wait(400) == 2, log.read_text()
    stood = {stage: hosts for stage, hosts in playbooks.last_report()["progress"]["stages"].items() if hosts}
    assert stood == {"failed": ["wn1"], "waiting": ["wn2"]}
    assert second.run("find /etc -name '*roost*'") == ""
    assert "done" not in stages(playbooks.run("progress"))


def test_with_a_short_timeout_each_node_is_closed_once_and_the_run_ends(start):
    manager, nodes = start(2)
    jobs = busy(manager, nodes)
    run = playbooks.run("rollout", rollout_drain_timeout=3, rollout_on_timeout="reopen", **RESTART)
    assert [(len(pool.closings(node)), pool.takes_jobs(node)) for node in nodes] == [(1, True)] * 2
    assert (stages(run), [job.finish() for job in jobs]) == ({"waiting": ["wn1", "wn2"]}, [0, 0])


@pytest.mark.parametrize("image", ["trixie", "forky"])
def test_closing_gives_no_waiting_job_a_false_start(start, image):
    manager, (node,) = start(1, image)
    (job,) = busy(manager, [node])
    for _ in ("harden", "close"):
        playbooks.run("rollout", rollout_one_pass=True, **RESTART)
    waiting = condor.queue_shell(manager, "true")
    assert job.finish() == 0
    manager.wait_until("! pgrep -x condor_shadow && ! condor_status -af State | grep Claimed")
    assert manager.run(f"condor_q -allusers {waiting} -af 'NumShadowStarts ?: 0' 'JobRunCount ?: 0'") == "0 0"
    playbooks.run("rollout", rollout_poll=1, rollout_soak_timeout=0)
    assert condor.outcome(manager, waiting, "NumShadowStarts", "ExitCode") == ["1", "0"]
    assert node.run("condor_config_val -startd CLAIM_WORKLIFE") != "0"


def test_a_node_that_fails_while_another_drains_counts_before_the_next_is_closed(start, tmp_path):
    """With two forks the three nodes are no crew, and each pass is a round of tasks."""
    manager, (first, second, third) = start(3)
    log, jobs = tmp_path / "log", busy(manager, [first, second])
    playbooks.run("rollout", "-l", "wn3", **RESTART)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_FORKS", "2")
        with running(log, **RESTART) as process:
            await_drain(process, log, first)
            third.run("systemctl stop condor")
            assert jobs[0].finish() == 0
            assert process.wait(400) == 0, log.read_text()
    report = playbooks.last_report()
    assert "the bound is 1, with 1 node closed" in report["hosts"]["wn2"]["rollout"]["waiting"]
    assert (report["progress"]["stages"]["done"], pool.closings(second), jobs[1].finish()) == (["wn1"], [], 0)
