"""The rollout's choices, on simulated pools."""

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.state import (
    CLOSED,
    DONE,
    ENLISTED,
    HARDENED,
    MAINTAINING,
    RESTARTED,
    SOAKING,
    NodeState,
)
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.choose import choose
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.limits import GroupBound, Limits
from hypothesis import given
from hypothesis import strategies as st

from tools.simulation import Simulation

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
        choice = choose(
            states, limits, f"c{number:03}", unseen=[f"gone{n}" for n in range(unseen)], changing=() if first else None
        )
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
        unseen=["bad"],
        changing=["new"],
    )
    assert (later.halted_by, later.steps) == ("bad", {})


def test_a_node_that_was_reopened_behind_our_back_is_closed_again_and_not_restarted():
    state = NodeState("c", CLOSED, ("restart",), closed_for=1, reopened_behind_us=True)
    assert choose({"wn": state}, Limits(1, restart=True), "d").steps == {"wn": "close"}


def test_a_group_has_a_bound_of_its_own_which_counts_its_unreachable_nodes():
    states = dict.fromkeys(("gpu1", "gpu2", "wn1", "wn2"), NEEDY._replace(campaign="c", phase=HARDENED))
    limits = Limits(9, restart=True, groups=[GroupBound("gpu", frozenset({"gpu1", "gpu2", "gpu3"}), 1)])
    assert list(choose(states, limits, "d").steps) == ["gpu1", "wn1", "wn2"]
    choice = choose(states, limits, "d", unseen=["gpu3"])
    assert (list(choice.steps), choice.waiting["gpu1"]) == (
        ["wn1", "wn2"],
        "the bound of gpu is 1, with 1 node closed or unreachable",
    )


@pytest.mark.parametrize(
    ("limits", "state", "step", "overdue"),
    [
        ({}, {"good_starts": 2}, None, []),
        ({}, {"good_starts": 3}, "accept", []),
        ({}, {"good_starts": 3, "harm": "why"}, "reject", []),
        ({}, {"soaking_for": 600}, "accept", []),
        ({"soak_required": True}, {"soaking_for": 600}, None, ["canary"]),
    ],
)
def test_the_next_wave_waits_for_the_soak(limits, state, step, overdue):
    states = {"canary": NodeState("c", SOAKING, **state), "next": NodeState("c", ENLISTED)}
    choice = choose(states, Limits(5, soak_timeout=600, **limits), "d")
    assert (choice.steps.get("canary"), "next" in choice.steps, choice.overdue) == (step, False, overdue)
    assert choice.finished == bool(overdue)


@pytest.mark.parametrize(
    ("gaps", "patience"), [([None, None], 0), ([None, 2], 60), ([100, 50, 900], 900), ([9000], 1800)]
)
def test_by_default_a_busy_pool_soaks_and_an_idle_one_does_not(gaps, patience):
    assert Limits(1).soak_patience([NodeState(usual_gap=gap) for gap in gaps]) == patience


def test_harm_on_a_node_that_waits_for_its_turn_halts_unless_the_soak_is_off():
    states = {"wn": NodeState("c", HARDENED, ("restart",), harm="why")}
    assert [choose(states, Limits(1, restart=True, soak_jobs=jobs), "d").steps["wn"] for jobs in (3, 0)] == [
        "reject",
        "close",
    ]


def test_the_sites_tasks_come_once_and_before_the_restart():
    limits, empty = Limits(1, restart=True, task_name="k7"), NodeState("c", CLOSED, ("restart",), closed_for=1)
    states = (empty._replace(jobs=1), empty, empty._replace(maintained=("k6",)), empty._replace(maintained=("k7",)))
    states += (empty._replace(maintained=("k7",), asked="reboot"), empty._replace(phase=MAINTAINING))
    steps = [choose({"wn": state}, limits, "d").steps.get("wn") for state in states]
    assert steps == [None, "maintain", "maintain", "restart", "reboot", "fail"]


@pytest.mark.parametrize(("hosts", "seed"), [(1000, 0), *((120, seed) for seed in range(1, 6))])
def test_a_pool_with_long_jobs_failures_and_outages(hosts, seed):
    simulation = Simulation(hosts, seed, failures=2)
    simulation.roll_out(poll=4 * 3600)
    assert (simulation.breaches, simulation.halts, simulation.most_closed > hosts // 20) == ([], 2, True)
    assert {(node.state.phase, node.state.closed_for, node.had_tasks) for node in simulation.nodes.values()} == {
        (DONE, None, 1)
    }


@pytest.mark.parametrize("took_no_jobs", [False, True])
def test_a_canary_that_takes_no_jobs_holds_up_the_rest_unless_it_took_none_before(took_no_jobs):
    canary = NodeState("c", SOAKING, good_starts=9, takes_no_jobs="why", took_no_jobs=took_no_jobs)
    choice = choose({"canary": canary, "next": NodeState("c", ENLISTED)}, Limits(5), "d")
    assert choice.waiting["canary"] == "not verified, since it takes no jobs: why"
    assert (choice.steps, choice.soaking) == (({"next": "harden"}, []) if took_no_jobs else ({}, [0]))


def test_a_node_that_takes_no_jobs_is_no_canary():
    states = {"closed": NodeState("c", ENLISTED, takes_no_jobs="why"), "open": NodeState("c", ENLISTED, jobs=4)}
    assert choose(states, Limits(5), "d").steps == {"open": "harden"}
