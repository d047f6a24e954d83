"""The service that keeps the quarantine, and that closes a soaking node."""

import json

import pytest
from _engine.audit.run import judge
from _engine.base.errors import RoostError
from _engine.base.stored import HOME, QUARANTINE, QUARANTINE_STEPS
from _engine.command.guard import Guard
from _engine.model import quarantine_ad
from _engine.model.condor_files import WATCH_FILE
from _engine.model.quarantine import Peers
from _engine.rollout.soak_decision import Terms
from _engine.system import clock
from _engine.system.deadline import Output
from _engine.watch.options import WatchOptions
from _engine.watch.peers import ask_peers

from fakes.condor import FOLDER
from histories import add_runs
from roles import delegate, install_watch
from rollouts import CLOSED, order_for, send, state, step

CANARY = Terms(jobs=3, timeout=600, is_canary=True)


@pytest.fixture
def node(fake_node, monkeypatch):
    node = fake_node()
    node.now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: node.now)
    node.files.folders.add("/run/condor")
    node.system.systemd.journal = lambda *_: iter(())
    add_runs(node, node.now - 5000, "alice good*40, bob good*40")
    return node


def go_on(node, guard, runs="", seconds=100):
    add_runs(node, node.now, runs)
    node.now += seconds
    clock.sleep(seconds)
    guard.make_round()


def guarded(node, quarantine=True):
    guard = Guard(node.system, WatchOptions(quarantine=quarantine))
    guard.make_round()
    return guard


def refused(node):
    return json.loads(node.files.texts[quarantine_ad.FILE].splitlines()[0].partition(" = ")[2])


def holds(node):
    return [(hold["owner"], hold["in_force"]) for hold in judge(node.facts()).get("holds", ())]


def test_each_step_is_published_recorded_and_counted_also_across_a_restart(node):
    guard = guarded(node)
    go_on(node, guard, "alice killed*9, bob good", seconds=12)
    assert refused(node) == "alice"
    guard = guarded(node)
    assert refused(node) == "alice"
    go_on(node, guard, seconds=30)
    go_on(node, guard, "alice good")
    recorded = [json.loads(line)["step"] for line in node.files.texts[QUARANTINE_STEPS].splitlines()]
    assert (refused(node), recorded) == ("", ["refuse", "try", "return"])
    assert json.loads(node.files.texts[QUARANTINE])["steps"] == dict.fromkeys(recorded, 1)
    assert node.signals == []


def test_without_the_option_nothing_is_refused(node):
    go_on(node, guarded(node, quarantine=False), "alice killed*50")
    assert quarantine_ad.FILE not in node.files.texts


def test_a_full_disk_does_not_keep_it_from_refusing(node):
    guard = guarded(node)
    node.files.full = (HOME,)
    go_on(node, guard, "alice killed*9", seconds=12)
    assert (refused(node), QUARANTINE in node.files.texts) == ("alice", False)


def test_a_name_that_could_stand_for_others_is_never_listed(node):
    add_runs(node, node.now - 900, "bob,alice good*40")
    go_on(node, guarded(node), "bob,alice killed*20", seconds=25)
    assert refused(node) == ""


@pytest.mark.parametrize(("later", "is_held"), [(10, True), (quarantine_ad.LIFETIME + 1, False), (-5000, False)])
def test_the_audit_believes_only_a_refusal_that_is_fresh(node, later, is_held):
    install_watch(node, {"quarantine": True})
    go_on(node, guarded(node), "alice killed*9", seconds=12)
    node.now += later
    assert holds(node) == [("quarantine", True)] * is_held


def test_a_later_start_of_the_sites_is_named_and_the_node_not_called_closed(node):
    node.configure("START = true", name="zz-site")
    assert "zz-site" in install_watch(node, {"quarantine": True})["findings"][0]["summary"]
    go_on(node, guarded(node), "alice killed*9", seconds=12)
    assert holds(node) == [("quarantine", False)]


def test_the_clause_waits_for_an_empty_node_where_jobs_depend_on_start(node):
    node.configure("PREEMPT = !START")
    node.start_job()
    assert [install_watch(node, {"quarantine": True})["pending"] for _ in range(2)] == ["reconfig"] * 2
    node.end_job()
    assert install_watch(node)["changes"] == ["reconfigure the startd"]
    assert 'MY.Activity == "Idle"' in node.files.texts[f"{FOLDER}/{WATCH_FILE}"]


def test_it_cannot_do_without_the_classad(node):
    with pytest.raises(RoostError, match="classad must be true"):
        install_watch(node, {"quarantine": True, "classad": False})


def test_three_jobs_that_hang_on_one_mount_count_and_two_do_not(node):
    node.mount("/cvmfs/x", "fuse")
    node.condor.slot["RemoteOwner"] = "alice@lab"
    guard = guarded(node)
    for number, expected in ((1, ""), (2, ""), (3, "alice")):
        node.start_job(f"slot1_{number}", 100 * number)
        node.waits.places[100 * number + 1] = "request_wait_answer"
        go_on(node, guard, seconds=11)
        go_on(node, guard, seconds=11)
        assert refused(node) == expected


def test_peers_are_the_other_open_nodes(node):
    def status(arguments, _):
        if "RemoteOwner" in arguments[2]:
            return "wn a b"
        return "wn a closed" if "FailingAccounts" in arguments[2] else "wn a b c"

    condor = node.system.condor("/usr/bin", {})
    node.deadline.tools["condor_status"] = status
    assert ask_peers(condor, "alice") == Peers(nodes=3, failing=1, running=1)
    node.deadline.tools["condor_status"] = lambda *_: Output(1, "", "no collector")
    assert ask_peers(condor, "alice") is None


def soaking(node, terms=CANARY):
    step(node.without_delegation(), "harden", terms=terms)
    delegate(node)
    step(node, "end hardening", terms=terms)
    step(node, "verify", terms=terms._replace(jobs=3))
    step(node, "remember", terms=terms)
    return guarded(node, quarantine=False)


def test_a_soaking_node_closes_itself_and_the_next_pass_halts(node):
    guard = soaking(node)
    go_on(node, guard, "alice good*2")
    chosen_while_open = order_for(node, "stop", CANARY)
    assert CLOSED not in node.files.texts
    go_on(node, guard, "alice killed*9")
    assert (holds(node), state(node).closed_itself) == ([("rollout", True)], True)
    assert send(node, chosen_while_open)["stale"]
    step(node, "stop", terms=CANARY)
    assert (step(node, "reopen", terms=CANARY)["postponed"], CLOSED in node.files.texts) == (True, True)
    assert ("failed after the change" in step(node, "reject", terms=CANARY)["halted"], holds(node)) == (
        True,
        [("rollout", True)],
    )


def test_it_opens_and_stays_open_if_those_jobs_fail_on_other_nodes_too(node):
    guard = soaking(node)
    go_on(node, guard, "alice killed*9")
    step(node, "reopen", terms=CANARY._replace(elsewhere={"alice": (0, 30)}))
    go_on(node, guard, "alice killed*9")
    assert (holds(node), state(node).phase, state(node).must_verify) == ([], "soaking", False)


@pytest.mark.parametrize(
    ("terms", "runs", "closes"),
    [
        (Terms(jobs=3, timeout=600), "alice killed*20", True),
        (Terms(jobs=3, timeout=600), "bob good*3, alice killed*20", False),
        (CANARY, "bob good*3, alice killed*20", True),
        (Terms(jobs=0, timeout=600), "alice killed*20", False),
    ],
)
def test_when_it_closes_itself(node, terms, runs, closes):
    go_on(node, soaking(node, terms), runs)
    assert (CLOSED in node.files.texts) == closes


def test_a_refused_closing_leaves_no_hold(node):
    guard = soaking(node)
    node.configure("STARTD.WithinResourceLimits = true", name="zz-site")
    with pytest.raises(RoostError, match="still takes jobs"):
        go_on(node, guard, "alice killed*9")
    assert holds(node) == []
