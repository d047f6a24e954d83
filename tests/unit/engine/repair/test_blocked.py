"""Incident D: a leftover cgroup that takes no process."""

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.repair.plan import CgroupOptions, OrphanOptions
from _engine.repair.run import run_repair

from constructed import tree_of

ONE = tree_of("slot1_1")
BLOCKED = {"files": {"cgroup.subtree_control": "cpu io memory pids", "memory.max": "1000"}, "descendants": 1}
AT_ONCE = Policy(min_age=0)


@pytest.fixture
def node(fake_node):
    """The slot's next job runs, outside."""
    node = fake_node("23.0.8")
    node.cgroup(ONE, owner=0, **BLOCKED)
    node.start_job()
    node.move_job_out()
    return node


def blocked(node):
    return [one for one in judge(node.facts())["findings"] if one["rule"] == "cgroup-blocked"]


def repair(node, policy=AT_ONCE, **options):
    return run_repair(node.system, policy, CgroupOptions(**options), False)


def left_because(node, policy=AT_ONCE, **options):
    (spared,) = repair(node, policy, **options)["spared"]
    assert node.cgroups[ONE].descendants == 1
    return spared["reason"]


def test_its_sub_cgroups_go_and_the_starter_keeps_the_top(node):
    (finding,) = blocked(node)
    assert [one["outcome"] for one in repair(node, only_keys=[finding["key"]])["repairs"]] == ["done"]
    assert (node.cgroups[ONE].descendants, blocked(node), repair(node)["changed"]) == (0, [], False)


def test_the_job_is_never_put_under_an_earlier_jobs_limits(node):
    (spared,) = repair(node, return_jobs=True)["spared"]
    assert (spared["action"], node.system.cgroups.written) == ("return", [])


def test_what_the_login_left_in_it_is_ended_first(node):
    node.add(90, 1, 10, ONE)
    assert (len(blocked(node)), left_because(node)) == (1, "it still holds processes")
    run_repair(node.system, AT_ONCE, OrphanOptions(grace=0.1), False)
    assert (repair(node)["changed"], 101 in node.processes) == (True, True)


def test_one_that_is_newer_than_its_starter_stays(node):
    node.cgroups[ONE] = node.cgroups[ONE]._replace(modified=float("inf"))
    assert "may be the job's own" in left_because(node)
    assert "when that job has ended" in blocked(node)[0]["remedy"]


def test_it_stays_until_the_job_has_failed_to_enter(node):
    node.end(101)
    assert (len(blocked(node)), left_because(node)) == (1, "its starter's job may still enter it")


def test_it_stays_while_a_second_starter_claims_it(node):
    node.starter(110, 200, "slot1_1")
    assert left_because(node) == "its starter's job may still enter it"


def test_an_invalid_domain_stays(node):
    node.cgroups[ONE] = node.cgroups[ONE]._replace(files={"cgroup.type": "domain invalid"})
    assert "its starter still reads it" in left_because(node)


def test_the_limits_of_a_run_hold(node):
    assert "min_age" in left_because(node, Policy(min_age=1e12))
    assert "exempt" in left_because(node, Policy(min_age=0, exempt_cgroups=(ONE,)))
    assert "reviewed" in left_because(node, only_keys=[])


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda node: node.end(100),
        lambda node: node.end(101),
        lambda node: node.add(101, 1, 999),
        lambda node: node.placement.update({101: f"{ONE}/sshd"}),
    ],
    ids=["starter-ends", "job-ends", "its-pid-is-reused", "job-enters"],
)
def test_it_is_proven_again_before_each_rmdir(node, meanwhile):
    node.when("rmdir", lambda: meanwhile(node))
    assert (repair(node)["changed"], node.cgroups[ONE].descendants) == (False, 1)


def test_a_pilots_own_sub_cgroups_block_nothing(node):
    node.placement[101] = ONE
    assert (blocked(node), repair(node)["spared"]) == ([], [])


@pytest.mark.parametrize(
    ("version", "sub_cgroups", "is_stuck", "is_reported"),
    [("23.0.8", 1, False, True), ("23.0.8", 0, False, False), ("23.0.16", 1, False, False), ("24.0.23", 1, True, True)],
)
def test_what_htcondor_will_clear_is_not_reported(fake_node, version, sub_cgroups, is_stuck, is_reported):
    node = fake_node(version)
    node.cgroup(ONE, **{**BLOCKED, "descendants": sub_cgroups})
    if is_stuck:
        node.add(90, 1, 10, ONE, state="D", kill_pending=True)
    assert bool(blocked(node)) == is_reported
