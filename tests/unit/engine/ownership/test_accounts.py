"""Job accounts are known without a cgroup of theirs."""

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.repair.plan import CgroupOptions
from _engine.repair.run import run_repair

from constructed import ALICE, STARTD, tree_of

HISTORY = "/var/log/condor/startd_history"
AD = 'Owner = "{}"\nCompletionDate = 5\n*** Offset = 0\n'


@pytest.fixture
def node(node):
    node.configure(f"STARTD_HISTORY = {HISTORY}")
    node.add(300, 1, 5, "/system.slice/atd.service")
    return node


def rules(node, policy=None):
    fired = {one["rule"] for one in judge(node.facts(policy))["findings"]}
    return fired & {"suspect-process", "job-accounts-unknown"}


def test_with_no_source_it_says_so_and_the_node_stays_clean(node):
    assert (rules(node), judge(node.facts())["status"]) == ({"job-accounts-unknown"}, "clean")
    assert rules(node, Policy.parse({"job_accounts": ["pool*"]})) == set()


def test_from_a_running_job_whose_cgroup_is_roots(node):
    node.cgroup(tree_of("slot1_1"), owner=0)
    node.start_job()
    assert rules(node) == {"suspect-process"}


@pytest.mark.parametrize("file", [HISTORY, f"{HISTORY}.20260301T120000"])
def test_from_the_history(node, file):
    node.files.texts[file] = AD.format("alice") + AD.format("nobody-here") * 2000
    assert (rules(node), node.facts().ownership.job_uids) == ({"suspect-process"}, {ALICE})


def test_an_owner_is_no_job_account_where_jobs_never_run_as_their_owner(node):
    node.files.texts[HISTORY] = AD.format("alice")
    node.configure("STARTER_ALLOW_RUNAS_OWNER = false", name="60-site")
    assert rules(node) == {"job-accounts-unknown"}


def test_root_and_condor_never_are(node):
    node.files.texts[HISTORY] = AD.format("root") + AD.format("condor")
    assert node.facts().ownership.job_uids == set()


def test_a_repair_that_removes_the_last_cgroup_keeps_the_suspect_in_sight(node):
    node.cgroup(tree_of("slot1_1"))
    assert run_repair(node.system, Policy(min_age=0), CgroupOptions(), False)["changed"]
    assert rules(node) == {"suspect-process"}


@pytest.mark.parametrize(("parent", "uid", "is_suspect"), [(1, 1001, True), (1, 99, False), (STARTD, 1001, False)])
def test_any_accounts_leftover_in_the_service_is_seen(node, parent, uid, is_suspect):
    node.add(400, parent, 10, uid=uid)
    assert ("suspect-process" in rules(node)) == is_suspect
