"""The rollout's choices, on simulated pools."""

from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.state import (
    CLOSED,
    DONE,
    ENLISTED,
    HARDENED,
    RESTARTED,
    NodeState,
)
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.choose import Limits, choose
from hypothesis import given
from hypothesis import strategies as st

NEEDY = NodeState(pending=("restart",))


def take(state, step, campaign):
    changes = {
        "enlist": {"phase": ENLISTED, "campaign": campaign},
        "harden": {"phase": HARDENED, "campaign": campaign},
        "close": {"phase": CLOSED, "closed_for": 0},
        "restart": {"phase": RESTARTED, "pending": ()},
        "verify": {"phase": DONE, "closed_for": None},
    }
    return state._replace(**changes[step])


def passes(states, limits, unseen=0, one_pass=False):
    """Yields each pass's steps. A closed node loses one job a pass."""
    for number in range(200):
        first = one_pass or number == 0
        choice = choose(states, limits, f"c{number:03}", unseen=unseen, changing=() if first else None)
        if choice.finished:
            return
        yield choice.steps
        for host, state in states.items():
            after = take(state, choice.steps[host], choice.campaign) if host in choice.steps else state
            states[host] = after._replace(jobs=max(0, after.jobs - 1)) if after.closed_for is not None else after
    raise AssertionError("the rollout never ends")


NODES = st.builds(
    NodeState()._replace,
    pending=st.sampled_from([(), ("restart",), ("reboot",)]),
    jobs=st.integers(0, 3),
    closed_by_another=st.sampled_from([None, None, None, "an administrator"]),
    blocked=st.sampled_from([None, None, None, "its own schedd"]),
)


@given(st.lists(NODES, max_size=14), st.integers(1, 4), st.integers(0, 2), st.booleans())
def test_the_bound_holds_and_only_closed_empty_nodes_that_need_it_restart(nodes, bound, unseen, one_pass):
    states = {f"wn{number}": node for number, node in enumerate(nodes)}
    eligible = {host for host, s in states.items() if "restart" in s.pending and not (s.closed_by_another or s.blocked)}
    others = unseen + sum(bool(state.closed_by_another) for state in states.values())
    restarted = []
    for steps in passes(states, Limits(bound, restart=True), unseen, one_pass):
        closed = {host for host, state in states.items() if state.closed_for is not None or steps.get(host) == "close"}
        assert closed <= eligible
        assert not closed or len(closed) + others <= bound
        for host in (host for host, step in steps.items() if step == "restart"):
            assert (states[host].phase, states[host].jobs) == (CLOSED, 0)
            restarted.append(host)
    assert sorted(restarted) == sorted(eligible if others < bound else ())


def test_a_canary_then_growing_waves():
    states = {f"wn{number:02}": NEEDY for number in range(27)}
    waves = [list(steps.values()).count("harden") for steps in passes(states, Limits(100, restart=True))]
    assert list(filter(None, waves)) == [1, 2, 6, 18]


def test_an_empty_node_never_waits_for_a_busy_one():
    draining = NodeState("c", CLOSED, ("restart",), jobs=5, closed_for=10)
    states = {"busy": draining, "empty": NEEDY._replace(campaign="c", phase=ENLISTED)}
    assert choose(states, Limits(2, restart=True), "d").steps == {"empty": "harden"}


def test_a_halt_reopens_the_others_and_holds_while_its_node_is_unreachable():
    states = {
        "bad": NodeState("c", RESTARTED, halted="why"),
        "other": NodeState("c", CLOSED, closed_for=1),
        "new": NEEDY,
    }
    choice = choose(states, Limits(5, restart=True), "d", changing=["new"])
    assert (choice.halted_by, choice.steps) == ("bad", {"other": "stop"})
    later = choose(
        {"other": NodeState("c", HARDENED, stopped_by="bad"), "new": NEEDY},
        Limits(5, restart=True),
        "d",
        unseen=1,
        changing=["new"],
    )
    assert (later.halted_by, later.steps) == ("bad", {})


def test_a_node_that_was_reopened_behind_our_back_is_closed_again_and_not_restarted():
    state = NodeState("c", CLOSED, ("restart",), closed_for=1, reopened_behind_us=True)
    assert choose({"wn": state}, Limits(1, restart=True), "d").steps == {"wn": "close"}
