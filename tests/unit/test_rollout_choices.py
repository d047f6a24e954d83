"""The rollout's choices, on simulated pools."""

from pathlib import Path

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.model.purpose import Purpose
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout import machine
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.machine import Phase, Step
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.soak_decision import Lately, Look
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.state import NodeState
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.bounds import THE_POOL, Bound
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.choose import View, choose, needs_closing
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.progress import stage_of
from hypothesis import given
from hypothesis import strategies as st

from bench.rollout import nodes_reached
from tools import states as states_picture
from tools.simulation import Simulation, request

RESTART = Purpose(restart=True)
NEEDY = NodeState(campaign="c", purpose=RESTART, pending=("restart",))
ENLISTED = NEEDY._replace(phase=Phase.ENLISTED)
HARDENED = NEEDY._replace(phase=Phase.HARDENED)
DRAINING = NEEDY._replace(phase=Phase.CLOSED, jobs=5, closed_for=10)
DONE = NodeState(Phase.DONE, campaign="c")


def look(good=0, failed=0, seconds=10):
    counts = {"pilot": (good, failed)}
    return Look(seconds, counts, counts, {"pilot": (100, 0)}, seconds, 0 if failed else seconds)


def soaking(**jobs):
    return NodeState(Phase.SOAKING, campaign="c", look=look(**jobs))


def chosen(states, most=5, groups=(), options=None, **view):
    everyone = frozenset({*states, *view.get("absent", ())})
    view = {"fresh": everyone, **view}
    bounds = [Bound(THE_POOL, everyone, most), *groups]
    choice = choose(View(states, bounds, "c", **view), request(Path(), **options or {}).options)
    assert all(machine.may_take(states[host].phase, step) for host, step in choice.steps.items())
    return choice


def take(state, step):
    changes = {
        Step.ENLIST: {"phase": Phase.ENLISTED},
        Step.HARDEN: {"phase": Phase.HARDENED},
        Step.CLOSE: {"phase": Phase.CLOSED, "closed_for": 0},
        Step.RESTART: {"phase": Phase.RESTARTED, "pending": ()},
        Step.VERIFY: {"phase": Phase.DONE, "closed_for": None},
    }
    return state._replace(**changes[step])


def passes(states, most, unseen=0):
    """Yields each pass's steps. A closed node loses one job a pass."""
    absent = {f"gone{number}": Phase.NEW for number in range(unseen)}
    for _ in range(200):
        with_work = [host for host, state in states.items() if state.phase == Phase.NEW and needs_closing(state)]
        choice = chosen(states, most, absent=absent, with_work=with_work)
        if choice.finished:
            return
        yield choice.steps
        for host, step in choice.steps.items():
            states[host] = take(states[host], step)
        for host, state in states.items():
            if state.is_held_closed:
                states[host] = state._replace(jobs=max(0, state.jobs - 1))
    raise AssertionError("the rollout never ends")


NODES = st.builds(
    NEEDY._replace,
    pending=st.sampled_from([(), ("restart",), ("reboot",)]),
    jobs=st.integers(0, 3),
    closed_by_another=st.sampled_from([None, None, None, "an administrator"]),
    blocked=st.sampled_from([None, None, None, "its own schedd"]),
)


@given(st.lists(NODES, max_size=14), st.integers(1, 4), st.integers(0, 2))
def test_the_bound_holds_and_only_closed_empty_nodes_that_need_it_restart(nodes, bound, unseen):
    states = {f"wn{number}": node for number, node in enumerate(nodes)}
    eligible = {host for host, s in states.items() if "restart" in s.pending and not (s.closed_by_another or s.blocked)}
    others = unseen + sum(bool(state.closed_by_another) for state in states.values())
    restarted = []
    for steps in passes(states, bound, unseen):
        closed = {host for host, state in states.items() if state.is_held_closed or steps.get(host) == Step.CLOSE}
        assert closed <= eligible
        assert not closed or len(closed) + others <= bound
        for host in (host for host, step in steps.items() if step == Step.RESTART):
            assert (states[host].phase, states[host].jobs) == (Phase.CLOSED, 0)
            restarted.append(host)
    assert sorted(restarted) == sorted(eligible if others < bound else ())


def test_a_canary_then_growing_waves():
    states = {f"wn{number:02}": NEEDY for number in range(27)}
    waves = [list(steps.values()).count(Step.HARDEN) for steps in passes(states, 100)]
    assert [wave for wave in waves if wave] == [1, 2, 6, 18]


def test_an_empty_node_never_waits_for_a_busy_one():
    assert chosen({"busy": DRAINING, "empty": ENLISTED}).steps == {"empty": "harden"}


def test_a_halt_reopens_the_others_and_holds_while_its_node_is_unreachable():
    states = {"bad": NodeState(Phase.HALTED, halted="why"), "other": DRAINING, "new": NEEDY}
    choice = chosen(states, with_work=["new"])
    assert (choice.halted_by, choice.steps) == ("bad", {"other": "stop"})
    states = {"other": HARDENED._replace(stopped_by="bad"), "new": NEEDY}
    later = chosen(states, absent={"bad": Phase.HALTED}, with_work=["new"])
    assert (later.halted_by, later.steps) == ("bad", {})


def test_a_node_that_was_reopened_behind_our_back_is_closed_again_and_not_restarted():
    assert chosen({"wn": DRAINING._replace(jobs=0, reopened_behind_us=True)}, 1).steps == {"wn": "close"}


def test_a_drained_node_that_someone_else_has_taken_stays_closed():
    choice = chosen({"wn": DRAINING._replace(jobs=0, closed_by_another="its startd is not running")})
    assert (choice.finished, choice.waiting["wn"]) == (
        True,
        "it stays closed: no restart, because its startd is not running",
    )


def test_a_group_has_a_bound_of_its_own_which_counts_its_unreachable_nodes():
    states = dict.fromkeys(("gpu1", "gpu2", "wn1", "wn2"), HARDENED)
    groups = [Bound("gpu", frozenset({"gpu1", "gpu2", "gpu3"}), 1)]
    assert list(chosen(states, 9, groups).steps) == ["gpu1", "wn1", "wn2"]
    choice = chosen(states, 9, groups, absent={"gpu3": Phase.NEW})
    assert list(choice.steps) == ["wn1", "wn2"]
    assert choice.waiting["gpu1"] == "the bound of gpu is 1, with 1 node closed or unreachable"


def test_all_are_asked_before_one_more_is_closed_and_not_while_the_bound_is_full():
    states = {"next": HARDENED, "draining": DRAINING, "done": DONE}
    with_room = chosen(states, 2, fresh=["next", "draining"])
    assert (with_room.steps, with_room.is_urgent, with_room.watched) == ({}, True, set(states))
    full = chosen(states, 1, fresh=["next", "draining"])
    assert (full.is_urgent, full.watched, list(full.draining)) == (False, set(), ["draining"])


def test_a_canary_that_cannot_be_read_keeps_its_place():
    steps = [chosen({"next": ENLISTED}, absent={"gone": phase}).steps for phase in (Phase.RESTARTED, Phase.ENLISTED)]
    assert steps == [{}, {"next": "harden"}]


def test_so_does_one_that_has_stopped_taking_jobs_since_it_was_verified():
    states = {"canary": DONE._replace(takes_no_jobs="why"), "a": ENLISTED, "b": ENLISTED}
    assert chosen(states).steps == {"a": "harden"}


@pytest.mark.parametrize(
    ("required", "jobs", "step", "overdue"),
    [
        (False, {"good": 2}, None, []),
        (False, {"good": 30}, "accept", []),
        (False, {"good": 3, "failed": 30}, "reject", []),
        (False, {"seconds": 600}, "accept", []),
        (True, {"seconds": 600}, None, ["canary"]),
    ],
)
def test_the_next_wave_waits_for_the_soak(required, jobs, step, overdue):
    states = {"canary": soaking(**jobs), "next": ENLISTED}
    choice = chosen(states, options={"soak_timeout": 600, "soak_required": required})
    assert (choice.steps.get("canary"), "next" in choice.steps, list(choice.overdue)) == (step, False, overdue)
    assert choice.finished == bool(overdue)


def test_failing_jobs_are_compared_with_those_on_unchanged_nodes_before_a_halt():
    states = {"canary": soaking(failed=30), "next": ENLISTED._replace(lately=Lately(1, {"pilot": (0, 10)}))}
    first = chosen(states, fresh=["canary"])
    assert (first.steps, first.is_urgent, first.watched) == ({}, True, {"canary", "next"})
    assert chosen(states).steps == {}


def test_harm_on_a_node_that_waits_for_its_turn_halts_unless_the_soak_is_off():
    states = {"wn": HARDENED._replace(look=look(failed=30))}
    assert [chosen(states, options={"soak_jobs": jobs}).steps["wn"] for jobs in (3, 0)] == ["reject", "close"]


def test_such_a_node_is_asked_only_until_its_jobs_have_spoken():
    for good, watched in ((0, {"wn"}), (30, set())):
        states = {"wn": HARDENED._replace(look=look(good)), "draining": DRAINING}
        assert chosen(states, 1, options={"soak_timeout": 600}).watched == watched


def test_the_sites_tasks_come_once_and_before_the_restart():
    empty = DRAINING._replace(jobs=0, purpose=Purpose(restart=True, tasks="k7"))
    states = (empty._replace(jobs=1), empty, empty._replace(maintained=("k6",)), empty._replace(maintained=("k7",)))
    states += (empty._replace(maintained=("k7",), asked="reboot"), empty._replace(phase=Phase.MAINTAINING))
    steps = [chosen({"wn": state}).steps.get("wn") for state in states]
    assert steps == [None, "maintain", "maintain", "restart", "reboot", "fail"]


def test_a_node_whose_schedd_blocks_its_restart_is_not_verified_and_holds_up_no_other():
    blocked = soaking(good=30)._replace(
        purpose=RESTART, pending=("restart",), blocked="its own schedd has running jobs"
    )
    choice = chosen({"blocked": blocked, "next": ENLISTED._replace(jobs=1)})
    assert choice.waiting["blocked"] == "not verified: no restart, because its own schedd has running jobs"
    assert (choice.steps, stage_of(blocked), stage_of(blocked._replace(phase=Phase.NEW))) == (
        {"next": "harden"},
        "waiting",
        "waiting",
    )
    assert chosen({"wn": blocked._replace(blocked=None)}).steps == {"wn": "close"}


def test_a_run_closes_a_node_once_and_gives_up_on_none_that_has_had_the_tasks():
    reopen = {"drain_timeout": 5, "on_timeout": "reopen"}
    late = [chosen({"wn": DRAINING._replace(must_verify=must)}, options=reopen).steps for must in (False, True)]
    assert late == [{"wn": "give up"}, {}]
    states = {"wn": HARDENED._replace(jobs=1, gave_up_since=60)}
    assert [chosen(states, options=reopen, reopened=hosts).steps for hosts in ([], ["wn"])] == [{"wn": "close"}, {}]


def test_a_node_that_the_run_cannot_finish_takes_a_step_only_to_fail():
    states = {"drained": DRAINING._replace(jobs=0), "enlisted": ENLISTED}
    assert chosen(states, refused=list(states)).steps == {}
    assert chosen({"wn": soaking(failed=30)}, refused=["wn"]).steps == {"wn": "reject"}


@pytest.mark.parametrize("took_no_jobs", [False, True])
def test_a_canary_that_takes_no_jobs_holds_up_the_rest_unless_it_took_none_before(took_no_jobs):
    canary = soaking(good=30)._replace(takes_no_jobs="why", took_no_jobs=took_no_jobs)
    choice = chosen({"canary": canary, "next": ENLISTED})
    assert choice.waiting["canary"] == "not verified, since it takes no jobs: why"
    assert (choice.steps, choice.soaking) == (({"next": "harden"}, {}) if took_no_jobs else ({}, {"canary": 10}))


@pytest.mark.parametrize(("took_no_jobs", "overdue"), [(False, ["canary"]), (True, [])])
def test_the_run_fails_if_such_a_node_does_not_come_back(took_no_jobs, overdue):
    canary = soaking(seconds=301)._replace(takes_no_jobs="why", took_no_jobs=took_no_jobs)
    choice = chosen({"canary": canary})
    assert (choice.finished, list(choice.overdue)) == (True, overdue)


@pytest.mark.parametrize(
    ("verified", "timeout", "admitted", "is_canary"),
    [({}, 600, 1, True), ({"jobs": 8}, 600, 6, True), ({"good_jobs": 3}, 600, 6, False), ({}, 0, 6, True)],
)
def test_idle_nodes_are_no_canary_for_busy_ones(verified, timeout, admitted, is_canary):
    states = {f"first{number}": DONE._replace(**verified) for number in range(3)}
    states |= {f"busy{number}": ENLISTED._replace(jobs=8) for number in range(9)}
    choice = chosen(states, options={"soak_timeout": timeout})
    assert (len(choice.steps), choice.terms.is_canary) == (admitted, is_canary)


def test_a_node_that_takes_no_jobs_is_no_canary():
    states = {"closed": ENLISTED._replace(takes_no_jobs="why"), "open": ENLISTED._replace(jobs=4)}
    assert chosen(states).steps == {"open": "harden"}


@pytest.mark.parametrize(("hosts", "seed"), [(120, 0), (80, 1)])
def test_a_pool_with_long_jobs_failures_and_outages(tmp_path, hosts, seed):
    simulation = Simulation(tmp_path, hosts, seed, failures=2)
    simulation.roll_out(poll=4 * 3600)
    assert (simulation.breaches, simulation.halts, simulation.most_closed > hosts // 20) == ([], 2, True)
    assert {(node.closed_at, node.had_tasks) for node in simulation.nodes.values()} == {(None, 1)}
    assert list(tmp_path.iterdir()) == []


def test_a_pass_asks_little_more_than_the_nodes_that_drain(tmp_path):
    assert nodes_reached(tmp_path, 100, days=0.25) < 20


def test_the_picture_in_the_docs_is_that_of_the_table():
    assert states_picture.picture() in states_picture.PAGE.read_text(), "run make docs"
