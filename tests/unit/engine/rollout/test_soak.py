import re

import pytest
from _engine.rollout import verify
from _engine.system import clock

from constructed import tree_of
from histories import PATH, add_runs
from rollouts import CLOSED, state, step


def note_jobs_before(run):
    run.ledger.rollout = run.ledger.rollout._replace(jobs_before=verify.jobs_so_far(run))
    run.workspace.save()


@pytest.fixture
def soaking(node, monkeypatch):
    def soaking(before, after, is_verified=True):
        now = node.facts().node.census.now
        add_runs(node, now - 5000, before)
        node.system.systemd.journal = lambda *_: iter(())
        node.run("rollout", note_jobs_before)
        monkeypatch.setattr(clock, "now", lambda: now - 2000)
        step(node, "hardened")
        if is_verified:
            step(node, "verify", soak=True)
        monkeypatch.setattr(clock, "now", lambda: now)
        add_runs(node, now - 1000, after)
        return state(node)

    return soaking


@pytest.mark.parametrize(
    ("before", "after", "good"),
    [
        ("alice good*9", "", 0),
        ("alice good*9", "alice good*3", 3),
        ("alice good*9", "alice no-start*2", 0),
        ("alice good*9, bob good*9", "bob no-start*20, alice good*3", 3),
        ("alice good*9", "bob no-start*20", 0),
        ("alice good*9, bob no-start*9", "bob no-start*20", 0),
        ("bob no-start*9", "bob no-start*20", 0),
        ("alice good*5, alice killed*5, bob killed*5", "alice good*4, alice killed*4, bob killed*9", 4),
        ("alice good*9", "alice removed*9", 0),
        ("alice good*9", "alice own-code*9, bob own-code*9, alice good", 19),
        ("alice own-code*9", "alice own-code*9", 0),
    ],
)
def test_what_is_no_worse_than_before(soaking, before, after, good):
    found = soaking(before, after)
    assert (found.phase, found.good_starts, found.harm) == ("soaking", good, None)


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ("alice good*9", "alice no-start*3", "3 of 3 real jobs of alice failed after the change, against 0 of 9"),
        ("alice good*9", "alice own-code*4", "most exited at once with 3"),
        ("", "alice killed*3", "most died at once on signal 9"),
        ("alice good*9", "bob no-start*2, alice not-found*2", "of alice, bob"),
        ("alice good*9, bob good*9", "carol good*5, alice no-start*5, bob no-start*4", "4 of 4 real jobs of bob"),
    ],
)
def test_what_is_worse_closes_the_node_restores_it_and_halts(node, soaking, before, after, says):
    assert says in soaking(before, after).harm
    assert says in step(node, "accept")["halted"]
    assert (CLOSED in node.files.texts, node.systemd.service["Delegate"], state(node).closed_for) == (True, "no", 0)


def test_jobs_that_are_held_after_they_ran_are_harm(node, soaking, monkeypatch):
    assert soaking("alice good*9", "alice good*3").harm is None
    pids = re.findall(r"JobPid = ([0-9]+)", node.files.texts[PATH])[-3:]
    exits = [{"pid": int(pid), "cause": "output-transfer-failed", "summary": "job 1.0 was held"} for pid in pids]
    monkeypatch.setattr(verify, "explain", lambda *_: {"exits": exits})
    assert step(node, "reject")["halted"].endswith("3 jobs: output-transfer-failed, such as job 1.0 was held")


def test_a_job_whose_end_is_not_understood_counts_neither_way(node, soaking, monkeypatch):
    soaking("alice good*9", "alice good*4")
    pids = re.findall(r"JobPid = ([0-9]+)", node.files.texts[PATH])[-3:]
    monkeypatch.setattr(
        verify, "explain", lambda *_: {"exits": [{"pid": int(one), "cause": "unknown"} for one in pids]}
    )
    assert (state(node).good_starts, state(node).harm) == (1, None)


def test_jobs_also_judge_an_open_node_that_still_waits_for_its_restart(node, soaking):
    found = soaking("alice good*9", "alice no-start*3", is_verified=False)
    assert (found.phase, found.harm in step(node, "reject")["halted"], CLOSED in node.files.texts) == (
        "hardened",
        True,
        True,
    )


def test_a_job_counts_only_in_its_cgroup(node, soaking):
    soaking("alice good*9", "alice good*3")
    log = "/var/log/condor/StarterLog.slot1_9"
    node.files.texts[log] = node.files.texts[log].replace("Successfully moved procid", "")
    assert (state(node).good_starts, step(node, "accept")["changes"]) == (0, ["verified"])


def test_a_running_job_without_a_cgroup_is_harm(node, soaking):
    soaking("", "")
    started = int(node.facts().node.census.uptime - 60) * 100
    node.starter(100, started, "slot1_1")
    node.add(101, 100, started + 1, tree_of("slot1_1"))
    assert (state(node).good_starts, state(node).harm) == (1, None)
    logged = ("Starting a VANILLA universe job with ID: 1.0", "Create_Process succeeded, pid=101")
    node.files.texts["/var/log/condor/StarterLog.slot1_1"] = "".join(f"1798500000 (pid:100) {one}\n" for one in logged)
    node.placement[101] = node.placement[100]
    assert "got no cgroup" in state(node).harm


def test_good_jobs_verify_it(node, soaking):
    assert soaking("alice good*9", "alice good*4").usual_gap == 1
    assert (step(node, "accept")["changes"], state(node).phase) == (["4 real jobs started well", "verified"], "done")
