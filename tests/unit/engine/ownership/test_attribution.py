"""The verdicts of docs/safety.md, on constructed nodes."""

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.ownership.attribute import attribute
from _engine.repair.plan import CgroupOptions, OrphanOptions, plan_cgroups, plan_orphans
from hypothesis import given
from hypothesis import strategies as st

from constructed import LEAF, SERVICE, STARTD, Builder, facts_of, tree_of

ONE, TWO = tree_of("slot1_1"), tree_of("slot1_2")


@pytest.fixture
def node():
    node = Builder()
    node.starter(100, 50, "slot1_1")
    node.add(101, 100, 51, ONE)
    return node


@pytest.mark.parametrize(
    ("started", "cgroup", "verdict"),
    [
        (60, ONE, "job"),
        (50, ONE, "job"),
        (49, ONE, "orphan"),
        (60, TWO, "orphan"),
        (49, LEAF, "orphan"),
        (50, LEAF, "suspect"),
        (1, "/system.slice/crond.service", "suspect"),
        (1, "/user.slice/user-1000.slice/session-4.scope", "suspect"),
        (1, "/system.slice/autofs.service", None),
        (1, f"/system.slice/docker-{'a' * 64}.scope", None),
    ],
)
def test_a_process_with_ppid_1(node, started, cgroup, verdict):
    node.add(200, 1, started, cgroup)
    assert node.verdicts().get(200) == verdict


def test_a_young_child_of_an_old_orphan_is_one_too(node):
    node.add(200, 1, 40, ONE)
    node.add(201, 200, 70, ONE)
    assert node.verdicts() == {101: "job", 200: "orphan", 201: "orphan"}


def test_a_starter_keeps_the_tree_of_its_name_although_its_descendants_are_all_elsewhere(node):
    node.starter(110, 50, "slot1_2")
    node.add(111, 110, 51, tree_of("slot1_3"))
    node.add(200, 1, 60, TWO)
    assert node.verdicts()[200] == "job"


def test_a_reused_pid_makes_nobody_a_descendant(node):
    node.add(200, 100, 40, TWO)
    assert node.verdicts()[200] == "orphan"


def test_a_schedd_in_the_service_leaves_only_suspects(node):
    node.program(12, 10, 3, "condor_schedd")
    node.add(200, 1, 10)
    node.add(201, 12, 10)
    assert (node.verdicts()[200], node.verdicts()[201]) == ("suspect", "job")


def test_a_younger_helper_is_no_claimant(node):
    node.add(200, 1, 55, ONE)
    node.starter(102, 90, "slot1_2", ppid=100)
    assert node.verdicts()[200] == "job"


@pytest.mark.parametrize(
    ("exe", "arguments"), [("condor_starter", None), ("condor_starter", ("-f",)), (None, ()), ("sh", ())]
)
def test_a_starter_in_doubt_leaves_nothing_to_repair(node, exe, arguments):
    node.add(200, 1, 10, TWO)
    node.program(300, STARTD, 90, exe, arguments)
    facts = facts_of(node.node(), policy=Policy(min_age=0))
    assert (plan_orphans(facts, OrphanOptions()).end, plan_cgroups(facts, CgroupOptions()).remove) == ([], [])
    assert judge(facts)["status"] == "unknown"


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        ("/system.slice/other.service/htcondor/condor_var_lib_condor_execute_slot1_2@wn", {}),
        ("/system.slice/_var_lib_condor_execute_slot1_2@wn.slice", {"by_systemd": True}),
        ("/backup/condor_dump_2024", {}),
    ],
)
def test_cgroups_of_others_are_never_stale(node, path, facts):
    node.cgroup(path, **facts)
    assert attribute(node.node(), Policy()).stale_trees == []


def test_an_empty_tree_is_stale_only_without_its_starter(node):
    node.cgroup(TWO)
    assert [tree.path for tree in attribute(node.node(), Policy()).stale_trees] == [TWO]
    node.starter(110, 99, "slot1_2")
    assert attribute(node.node(), Policy()).stale_trees == []


EVENTS = st.lists(
    st.tuples(
        st.sampled_from(["start", "fork", "daemonise", "move", "kill-starter"]), st.integers(0, 99), st.integers(0, 1)
    ),
    max_size=40,
)


def play(events, name):
    """Jobs come and go in three slots. Returns the node, and by each job's pid the pid of the starter that began it."""
    node, starters, born_of, tick = Builder(), {}, {}, 10
    for pid, (event, pick, ticks) in enumerate(events, 100):
        tick, slot = tick + ticks, f"slot1_{pick % 3}"
        parent = sorted(born_of)[pick % len(born_of)] if born_of else None
        if event == "start" and slot not in starters:
            starters[slot] = born_of[pid + 1000] = pid
            node.starter(pid, tick, slot)
            node.add(pid + 1000, pid, tick, tree_of(slot), name=name)
        elif event in ("fork", "daemonise") and parent:
            born_of[pid] = born_of[parent]
            node.add(pid, parent if event == "fork" else 1, tick, node.placement[parent], name=name)
        elif event == "move" and parent:
            node.placement[parent] = f"{SERVICE}/leaf"
        elif event == "kill-starter" and slot in starters:
            node.end(starters.pop(slot))
    return node, born_of


@given(EVENTS)
def test_no_history_makes_a_live_jobs_process_an_orphan_or_hides_one_in_a_free_slot(events):
    node, born_of = play(events, "job")
    verdicts = node.verdicts()
    claimed = {tree_of(program.arguments[-1]) for program in node.programs if program.exe == "condor_starter"}
    for pid, starter in born_of.items():
        if starter in node.processes:
            assert verdicts.get(pid) != "orphan"
        elif node.placement[pid] not in (LEAF, *claimed):
            assert verdicts[pid] == "orphan"


@given(EVENTS, st.sampled_from(["condor_starter", "condor_startd", "systemd"]) | st.text(max_size=15))
def test_names_change_no_verdict(events, name):
    assert play(events, name)[0].verdicts() == play(events, "job")[0].verdicts()


def test_a_starter_claims_the_tree_in_which_its_job_runs_whatever_its_name(node):
    node.placement[101] = TWO
    node.add(200, 1, 60, TWO)
    assert node.verdicts()[200] == "job"


def test_a_starter_claims_its_own_name_also_while_its_job_is_elsewhere(node):
    node.placement[101] = TWO
    node.add(200, 1, 60, ONE)
    assert node.verdicts()[200] == "job"


def test_until_its_job_shows_a_starter_claims_its_slot_under_any_execute(node):
    node.starter(110, 50, "slot1_2")
    node.add(200, 1, 60, TWO.replace("var_lib", "srv"))
    assert node.verdicts()[200] == "job"


def test_a_starter_in_doubt_claims_every_tree(node):
    node.cgroup(TWO)
    node.program(300, STARTD, 90, "sh")
    claims = attribute(node.node(), Policy()).claims
    assert [[starter.pid for starter in claimants] for claimants in claims.values()] == [[100, 300], [300]]


def test_what_a_daemon_has_started_is_no_orphan(node):
    node.add(200, STARTD, 10)
    assert node.verdicts()[200] == "suspect"


def test_the_repair_and_its_ancestors_are_never_orphans(node):
    node.add(200, 1, 10, TWO)
    node.add(201, 200, 11, TWO, uid=0)
    seen = node.node()
    assert attribute(seen._replace(census=seen.census._replace(own_pid=201)), Policy()).strays == []
