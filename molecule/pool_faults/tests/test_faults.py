import os
import signal
import subprocess

import pytest

from lab import condor, incidents, lifecycle, memo, playbooks, pool
from lab.engine import findings

FAULTY = lifecycle.Spec(files=incidents.NO_DELEGATION)
QUICK = {"rollout_restart": True, "rollout_poll": 1}
# The node looks like any other until HTCondor is restarted.
LATENT_FAULT = (
    "[Service]\nExecStartPre=/bin/sh -c 'echo USE_PROCESS_GROUPS = false > /etc/condor/condor_config.local'\n"
    "ExecStartPre=/bin/sh -c 'echo restart >> /run/restarts'\n"
)
PURGE = "ExecStartPre=/bin/sh -c 'rm -f /etc/condor/config.d/99-roost-zz-closed*'\n"


@pytest.fixture
def start():
    def start(count):
        manager, nodes = pool.start_pool("manager", {f"wn{number + 1}": FAULTY for number in range(count)})
        for node in nodes:
            pool.watch_door(node)
        return manager, nodes

    yield start
    lifecycle.stop_all()
    playbooks.forget_unfinished_rollouts()


def busy(manager, nodes):
    queued = [condor.submit(node, schedd=manager) for node in nodes]
    return [condor.await_start(node, *job, manager) for node, job in zip(nodes, queued, strict=True)]


def delegated(node):
    return node.run("systemctl show --value -p Delegate condor") == "yes"


def plant(node, drop_in):
    node.write("/etc/systemd/system/condor.service.d/latent.conf", drop_in)
    node.run("systemctl daemon-reload")


def restarts(node):
    return len(node.run("cat /run/restarts").splitlines())


def test_a_bad_node_in_a_later_wave_is_restored_and_stops_the_rollout(start):
    _, nodes = start(6)
    canary, good, bad, *_, last = nodes
    plant(bad, LATENT_FAULT)

    stopped = playbooks.run("rollout", status=2, rollout_max_closed=2, **QUICK)
    assert "process-groups-off" in stopped.host(bad)["failures"][0]
    assert {"rollout-halted", "closed-for-rollout"} <= {one["rule"] for one in stopped.host(bad)["findings"]}
    assert [delegated(node) for node in (canary, good, bad, last)] == [True, True, False, False]
    assert [pool.takes_jobs(node) for node in nodes] == [node != bad for node in nodes]
    assert restarts(bad) == 2

    before = memo.files_of(last)
    again = playbooks.run("rollout", status=2, rollout_max_closed=2, rollout_one_pass=True, **QUICK)
    assert "the rollout has stopped at wn3" in again.output
    assert memo.files_of(last) == before

    bad.run(
        "rm /etc/systemd/system/condor.service.d/latent.conf /etc/condor/condor_config.local; systemctl daemon-reload"
    )
    cleared = playbooks.run("rollout", rollout_max_closed=2, rollout_clear=True, **QUICK)
    assert all(delegated(node) and pool.takes_jobs(node) and not cleared.host(node)["pending"] for node in nodes)
    assert findings(cleared.host(bad), "rollout-halted", "closed-for-rollout") == []
    assert pool.most_closed_at_once(nodes) == 2


def test_a_bad_node_that_is_open_again_is_restored_without_a_second_restart(start):
    _, (node,) = start(1)
    plant(node, LATENT_FAULT + PURGE)
    stopped = playbooks.run("rollout", status=2, **QUICK)
    assert (restarts(node), delegated(node), pool.takes_jobs(node)) == (1, False, True)
    assert "not restarted with its previous settings, because it is open again" in stopped.host(node)["failures"][0]


def test_a_job_that_starts_before_the_verification_outlives_the_restoring(start):
    manager, (node,) = start(1)
    plant(node, LATENT_FAULT + PURGE)
    for _ in ("harden", "close", "restart"):
        playbooks.run("rollout", rollout_one_pass=True, **QUICK)
    (job,) = busy(manager, [node])
    playbooks.run("rollout", status=2, rollout_one_pass=True, **QUICK)
    # The drop-in stays on a busy node: without it, the job could lose its limits.
    assert (restarts(node), delegated(node), job.finish()) == (1, True, 0)


def test_one_pass_runs_on_a_busy_pool_keep_the_bound(start):
    manager, nodes = start(4)
    jobs = busy(manager, nodes)
    checked = playbooks.run("rollout", "--check", rollout_max_closed=2, **QUICK)
    assert "would be closed, drained, and get a restart" in checked.output
    assert not any(delegated(node) or pool.closings(node) for node in nodes)
    for _ in range(5):
        playbooks.run("rollout", rollout_max_closed=2, rollout_canary=4, rollout_one_pass=True, **QUICK)
    assert pool.most_closed_at_once(nodes) == sum(not pool.takes_jobs(node) for node in nodes) == 2
    assert [job.finish() for job in jobs] == [0] * 4


def test_a_rollout_killed_during_a_drain_finishes_on_its_next_run(start):
    manager, nodes = start(2)
    jobs = busy(manager, nodes)
    argv = playbooks.command("rollout", rollout_max_closed=1, **QUICK)
    with subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert any("closed, and waiting" in line for line in run.stdout)
        os.killpg(run.pid, signal.SIGKILL)
    assert [pool.takes_jobs(node) for node in nodes] == [False, True]
    assert [job.finish() for job in jobs] == [0, 0]
    done = playbooks.run("rollout", rollout_max_closed=1, **QUICK)
    assert all(pool.takes_jobs(node) and done.host(node)["pending"] == [] for node in nodes)
    assert pool.most_closed_at_once(nodes) == 1


def test_unreachable_closed_and_draining_nodes_count_and_stay_as_they_are(start):
    manager, (closed, draining, unreachable, free) = start(4)
    closed.write("/etc/condor/config.d/50-site", "START = false\n")
    closed.run("condor_reconfig")
    draining.run('condor_drain "$(head -n 1 /var/log/condor/.startd_address)"')
    unreachable.run("systemctl stop ssh.socket ssh || true")
    unreachable.disconnect()
    masters = [pool.master_pid(node) for node in (closed, draining)]

    bound = playbooks.run("rollout", rollout_max_closed=3, rollout_canary=4, **QUICK)
    assert bound.host(unreachable)["status"] == "unreachable"
    assert "3 nodes closed or unreachable" in bound.host(free)["rollout"]["waiting"]
    wider = playbooks.run("rollout", rollout_max_closed=4, **QUICK)
    assert (wider.host(free)["pending"], pool.takes_jobs(free)) == ([], True)
    assert "someone else has closed it" in wider.host(closed)["rollout"]["waiting"]
    assert "someone else is draining it" in wider.host(draining)["rollout"]["waiting"]
    assert [pool.master_pid(node) for node in (closed, draining)] == masters
    assert not pool.takes_jobs(closed)
    assert manager.run("condor_status slot1@wn2 -af Draining") == "true"


def test_timeouts_overrides_and_the_sites_own_commands(start):
    manager, (node,) = start(1)
    (job,) = busy(manager, [node])
    node.write("/etc/condor/condor_config.local", "STARTD.WithinResourceLimits = true\n")
    node.run("condor_reconfig")
    assert "overrides ours" in playbooks.run("rollout", status=2, **QUICK).host(node)["failures"][0]
    node.run("rm /etc/condor/condor_config.local; condor_reconfig")

    site = {
        "rollout_close_command": "echo START = false > /etc/condor/config.d/50-site; condor_reconfig",
        "rollout_open_command": "rm /etc/condor/config.d/50-site; condor_reconfig",
        "rollout_is_closed_command": 'test "$(condor_config_val -startd START)" = false',
    }
    left = playbooks.run("rollout", rollout_drain_timeout=1, **site, **QUICK)
    assert ("stays closed" in left.host(node)["rollout"]["waiting"], pool.takes_jobs(node)) == (True, False)
    reopened = playbooks.run("rollout", rollout_drain_timeout=5, rollout_on_timeout="reopen", **site, **QUICK)
    assert ("was reopened" in reopened.host(node)["rollout"]["waiting"], pool.takes_jobs(node)) == (True, True)
    assert job.finish() == 0
    assert playbooks.run("rollout", **site, **QUICK).host(node)["pending"] == []
    assert pool.takes_jobs(node)


def test_a_host_whose_schedd_has_running_jobs_is_never_restarted():
    with lifecycle.temporary("both", FAULTY) as node:
        job, master = condor.start_job(node), pool.master_pid(node)
        run = playbooks.run("rollout", rollout_soak_timeout=0, **QUICK)
        said = run.host(node)["rollout"]
        assert said["waiting"] == "not verified: no restart, because its own schedd has running jobs"
        assert ("verified" in said["steps"], run.report["progress"]["stages"]["done"]) == (False, [])
        assert (pool.master_pid(node), pool.takes_jobs(node), job.finish()) == (master, True, 0)
