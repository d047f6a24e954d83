"""explain on real logs. A container has no audit log and no OOM kills: the VM scenario has those."""

import subprocess

import pytest

from lab import condor, engine, incidents, playbooks, remedies


@pytest.fixture(scope="module", params=["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def image(request):
    return request.param


def test_each_cause_on_the_node_and_from_copied_logs(node, tmp_path):
    healthy, removed = (condor.await_start(node, *job) for job in [condor.submit(node) for _ in "ab"])
    assert healthy.finish() == 0
    removed.remove()
    abandoned = incidents.orphan(node)
    engine.repair(node, "orphans")
    pilot = incidents.payload_kills_pilot(node)
    condor.outcome(node, pilot, "ExitSignal")
    victim = incidents.killed_with_sibling(node)
    running = condor.start_job(node)

    run = playbooks.run("explain", "-v", "-l", node.name)
    part = run.host(node)
    part["exits"].sort(key=lambda died: died["job"])  # The logs give no order within a second.
    causes = [
        (removed.id, "removed-or-evicted"),
        (abandoned.id, "starter-died"),
        (pilot, "unknown"),
        (victim.id, "unknown"),
    ]
    assert [(died["job"], died["cause"]) for died in part["exits"]] == causes
    assert [(died["signal"], died["sender"]) for died in part["exits"][2:]] == [(9, None)] * 2
    assert [line.partition(":")[0] for line in part["exits"][1]["evidence"]] == ["StartLog", "repair"]
    assert part["patterns"] == []  # One death is no lead.
    assert f"Process exited, pid={victim.pid}, signal=9" in run.output
    assert "StarterLog reaches back to" in run.output

    assert [died["cause"] for died in engine.explain(node, job=healthy.id)["exits"]] == ["exited"]
    assert engine.explain(node, job=running.id)["notes"] == [
        f"no end is logged yet for job {running.id} (pid {running.pid})"
    ]
    (global_id,) = condor.outcome(node, victim.id, "GlobalJobId")
    assert [died["pid"] for died in engine.explain(node, job=global_id)["exits"]] == [victim.pid]
    assert engine.explain(node, until="2020-01-01")["exits"] == []

    subprocess.run(["tar", "-xC", tmp_path], input=node.attempt("tar -cC /var/log condor").stdout, check=True)
    elsewhere = (
        "-i",
        "copy,",
        "-l",
        "copy",
        "-c",
        "local",
        "-e",
        f"ansible_python_interpreter={playbooks.NEWEST}/python",
    )
    copied = playbooks.run("explain", *elsewhere, explain_log_dir=str(tmp_path), explain_timezone="UTC", become=False)
    found = sorted((died["job"], died["cause"]) for died in copied.report["hosts"]["copy"]["exits"])
    assert found == [*causes, (running.id, "unknown")]


def test_starters_that_log_to_syslog_and_a_service_that_is_killed(own_node, image):
    node = own_node(image=image, files={"/etc/condor/config.d/50-site": "LOG_TO_SYSLOG = true\n"})
    good, killed, abandoned = (condor.await_start(node, *job) for job in [condor.submit(node) for _ in "abc"])
    assert good.finish() == 0
    node.run(f"kill -KILL {killed.pid}")
    node.wait_until(f"journalctl | grep 'Starter pid {killed.starter_pid} exited'")
    assert [(died["job"], died["signal"]) for died in engine.explain(node)["exits"]] == [(killed.id, 9)]
    node.run("systemctl kill --signal=SIGKILL condor || true")
    node.wait_until(f"journalctl -u condor | grep 'Main process exited' && test ! -e /proc/{abandoned.starter_pid}")
    assert [died["cause"] for died in engine.explain(node, job=abandoned.id)["exits"]] == ["service-killed"]
    assert [died["cause"] for died in engine.explain(node, job=good.id)["exits"]] == ["exited"]


def test_a_node_on_which_every_job_fails_and_its_look_alikes(own_node, image):
    node = own_node(image=image)

    def after(count, *job, **more):
        ended = f"test $(grep -c '^[*]' /var/log/condor/startd_history) -ge {next(totals)}"
        cluster = condor.queue_shell(node, *job, count=count, **more)
        node.wait_until(ended)
        node.run(f"condor_rm {cluster} || true; condor_rm -forcex {cluster} || true")
        return [one["summary"] for one in engine.findings(engine.audit(node), "jobs-failing")]

    def good_job_runs():
        condor.await_queue(node, condor.queue_shell(node, "true"))
        node.wait_until("tail -n 150 /var/log/condor/startd_history | grep 'ExitCode = 0'")

    totals = iter((6, 11, 17))
    assert after(6, "true") == []
    assert after(5, "exec /no/such", user="bob") == []
    node.write("/etc/condor/config.d/50-site", "USER_JOB_WRAPPER = /srv/gone\n")
    (summary,) = after(6, "true")
    assert "of them did not start" in summary
    remedies.follow(
        node, "jobs-failing", by_hand=lambda: (node.run("rm /etc/condor/config.d/50-site"), good_job_runs())
    )


@pytest.mark.slow
def test_a_death_under_htcondors_init(own_node):
    node = own_node(image="forky", files={"/etc/condor/config.d/50-site": "USE_PID_NAMESPACES = true\n"})
    job = incidents.payload_kills_pilot(node)
    node.wait_until("test -s /var/log/condor/startd_history")
    (died,) = engine.explain(node)["exits"]
    assert (died["job"], died["signal"], died["evidence"]) == (job, 9, ["startd_history: ExitSignal = 9"])
