"""A node that swallows jobs stops taking them, and comes back by itself."""

import contextlib

import pytest

from lab import black_hole, condor, engine, incidents, lifecycle, playbooks, pool, remedies
from lab.black_hole import await_refusing, queue_jobs, steps
from lab.engine import findings
from lab.host import wait_for

SITE = "/etc/condor/config.d/50-site"
FEW_SLOTS = {SITE: "NUM_CPUS = 3\n"}
METRICS = "/var/lib/prometheus/node-exporter/roost.prom"


@contextlib.contextmanager
def watched_pool(image):
    try:
        manager, nodes = pool.start_pool(
            "manager", dict.fromkeys(("wn1", "wn2"), lifecycle.Spec(image, files=FEW_SLOTS))
        )
        for node in nodes:
            black_hole.mend(node)
            black_hole.watch(node)
        yield manager, nodes
    finally:
        lifecycle.stop_all()


def give_a_past(schedd, nodes, user="alice"):
    for node in nodes:
        black_hole.mend(node, seconds=0)
        condor.await_queue(schedd, queue_jobs(schedd, 12, user, f'requirements = Machine == "{node.name}"'))
        black_hole.mend(node)


def await_step(node, step, user="alice", timeout=180):
    wait_for(f"the step {step} on {node.name}", lambda: step in steps(node, user), timeout)


def test_a_black_hole_refuses_one_account_harms_no_running_job_and_comes_back(own_node):
    node = own_node(files={SITE: "POLLING_INTERVAL = 1\nPREEMPT = !START\n"})
    black_hole.watch(node)
    give_a_past(node, [node])
    live = condor.start_job(node)
    black_hole.plant(node, "quick exit codes")
    stream = queue_jobs(node, 300)
    await_refusing(node, "alice")
    assert condor.start_job(node, user="bob").finish() == 0
    said = node.run(f"condor_status slot1@{node.name} -af RoostClosedReason")
    assert said.startswith("closed by its quarantine since ")
    assert "no jobs of alice" in said
    node.wait_until(f"""grep -x 'roost_quarantine_steps_total{{step="refuse"}} 1' {METRICS}""")
    node.run(f"promtool check metrics < {METRICS}")
    (finding,) = findings(engine.audit(node), "quarantined")
    assert "most exited at once with 3" in finding["summary"]
    assert f"job {live.id}" in finding["summary"]

    black_hole.mend(node)
    await_step(node, "return")
    assert (findings(engine.audit(node), "quarantined"), live.finish()) == ([], 0)
    node.run(f"condor_rm {stream}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "settings"),
    [
        ("trixie", "use FEATURE : StaticSlots\nSLOT_TYPE_1_START = true"),
        ("forky", "STARTD.START = true\nWANT_SUSPEND = true\nSUSPEND = !START"),
        ("forky", "MAX_HISTORY_LOG = 20000\nSTARTER_ALLOW_RUNAS_OWNER = false"),
    ],
    ids=["static-slots", "start-of-the-startd", "short-history-and-nobody"],
)
def test_the_refusal_holds_on_other_sites(own_node, image, settings):
    node = own_node(image=image, files={SITE: f"NUM_CPUS = 3\nPOLLING_INTERVAL = 1\n{settings}\n"})
    black_hole.watch(node)
    give_a_past(node, [node])
    black_hole.plant(node, "crashes")
    stream = queue_jobs(node, 500)
    await_refusing(node, "alice")
    node.wait_until("! pgrep -x condor_starter")
    left = node.run(f"condor_q -allusers {stream} -af JobStatus | wc -l")
    condor.await_queue(node, condor.queue_shell(node, "exit 0", user="bob"))
    if steps(node) == ["refuse"]:  # On a slow machine, the first trial may have begun.
        assert node.run(f"condor_q -allusers {stream} -af JobStatus | wc -l") == left
    assert int(left) > 250
    node.run(f"condor_rm {stream}")


@pytest.mark.slow
@pytest.mark.parametrize("image", ["trixie", "forky"])
@pytest.mark.parametrize("fault", black_hole.FAULTS)
def test_the_queue_ends_on_the_other_node_and_the_mended_one_comes_back(image, fault):
    with watched_pool(image) as (manager, (sick, healthy)):
        give_a_past(manager, [sick])
        black_hole.plant(sick, fault)
        stream = queue_jobs(manager, 90)
        await_refusing(sick, "alice")
        condor.await_queue(manager, stream)
        assert (steps(healthy), black_hole.ended_runs(healthy) > 30) == ([], True)
        assert "let-through" not in steps(sick)

        black_hole.mend(sick)
        queue_jobs(manager, 3, more=f'requirements = Machine == "{sick.name}"')
        await_step(sick, "return")


@pytest.mark.slow
def test_one_users_broken_jobs_all_run_and_keep_nobody_else_out():
    with watched_pool("trixie") as (manager, nodes):
        give_a_past(manager, nodes, "bob")
        broken = condor.queue_shell(manager, "exit 1", 1000, user="bob")
        for node in nodes:
            await_refusing(node, "bob")
            assert condor.start_job(node, schedd=manager).finish() == 0
        await_step(nodes[0], "let-through", "bob")
        assert condor.start_job(nodes[0], schedd=manager).finish() == 0
        manager.wait_until(f'test -z "$(condor_q -allusers {broken} -af ProcId)"', timeout=1500)
        assert manager.run(f"condor_history {broken} -af ExitCode | uniq -c").split() == ["1000", "1"]
        assert [steps(node) for node in nodes] == [[], []]


@pytest.mark.slow
def test_after_a_fault_of_the_whole_pool_every_node_comes_back():
    with watched_pool("forky") as (manager, nodes):
        for user in ("alice", "bob"):
            give_a_past(manager, nodes, user)
        for node in nodes:
            black_hole.plant(node, "crashes")
        streams = [queue_jobs(manager, 200, user) for user in ("alice", "bob")]
        for node in nodes:
            await_step(node, "refuse-again", timeout=300)
            await_step(node, "refuse", "bob")
        for node in nodes:
            black_hole.mend(node, seconds=0)
        for node in nodes:
            await_step(node, "return", timeout=300)
            await_refusing(node, "")
        for stream in streams:
            manager.wait_until(f'test -z "$(condor_q -allusers {stream} -af ProcId)"', timeout=600)


@pytest.mark.slow
def test_jobs_that_hang_on_a_mount_count_and_a_dead_or_stale_guard_leaves_the_node_open(own_node):
    node = own_node(image="forky", files={SITE: "use FEATURE : PartitionableSlot\nSLOT_TYPE_1_START = true\n"})
    black_hole.watch(node)
    incidents.hung_mount(node, "/mnt/hung")
    condor.queue_shell(node, "cat /mnt/hung/direct", 3)
    await_refusing(node, "alice")
    waiting = condor.submit(node)
    node.wait_until(f"condor_q -allusers {waiting[0]} -af LastRejMatchReason | grep 'no match'")
    assert "jobs hang on /mnt/hung" in findings(engine.audit(node), "quarantined")[0]["summary"]

    node.run("systemctl kill --kill-whom=main --signal=STOP roost-guard")
    assert condor.await_start(node, *waiting).finish() == 0
    assert (black_hole.refused(node), findings(engine.audit(node), "quarantined")) == ("alice", [])
    node.run("systemctl kill --kill-whom=main --signal=CONT roost-guard")
    wait_for("the renewal", lambda: findings(engine.audit(node), "quarantined"))

    node.run("systemctl stop roost-guard")
    await_refusing(node, "")
    assert condor.start_job(node).finish() == 0
    remedies.follow(node, "watch-inactive")
    await_refusing(node, "alice")

    def mend():
        node.run("systemctl stop hung")
        await_refusing(node, "")

    remedies.follow(node, "quarantined", "mount-hung", by_hand=mend)
    playbooks.run("revert", "-l", node.name)
    node.wait_until("! pgrep -f 'roost-publish|roost guard' -U condor")
    assert "Roost" not in node.run("condor_status -af:r Start")


@pytest.mark.slow
def test_a_soaking_node_closes_itself_between_two_passes():
    try:
        manager, (node,) = pool.start_pool("manager", {"wn1": lifecycle.Spec(files=FEW_SLOTS)})
        give_a_past(manager, [node])
        one_pass = {"watch_enabled": True, "rollout_one_pass": True, "rollout_soak_required": True}
        playbooks.run("rollout", **one_pass)
        assert playbooks.run("rollout", **one_pass).report["progress"]["stages"]["soaking"] == ["wn1"]

        black_hole.plant(node, "crashes")
        stream = queue_jobs(manager, 200)
        wait_for("the node to close", lambda: not pool.takes_jobs(node))
        node.wait_until("! pgrep -x condor_starter")
        assert len(manager.run(f"condor_q -allusers {stream} -af ProcId").split()) > 150
        manager.wait_until("condor_status -af RoostClosedReason | grep 'closed by a rollout.*failed after the change'")

        (failure,) = playbooks.run("rollout", status=2, **one_pass).host(node)["failures"]
        assert ("failed after the change" in failure, pool.takes_jobs(node)) == (True, False)
    finally:
        lifecycle.stop_all()
