import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.repair.gate import clear_probe_tree
from _engine.repair.plan import CgroupOptions, OrphanOptions
from _engine.repair.run import plan_both, run_repair

from constructed import SERVICE, tree_of

ONE, TWO = tree_of("slot1_1"), tree_of("slot1_2")


def repair(node, check_mode=False, min_age=0, **options):
    return run_repair(node.system, Policy(min_age=min_age), CgroupOptions(**options), check_mode)


def test_a_stale_tree_is_removed_and_a_claimed_one_is_not(node):
    node.starter(100, 50, "slot1_1")
    for path in (ONE, TWO):
        node.cgroup(path)
    assert (repair(node, check_mode=True)["changed"], repair(node, min_age=1e12)["changed"]) == (True, False)
    assert [(one["cgroup"], one["outcome"]) for one in repair(node)["repairs"]] == [(TWO, "done")]
    assert (ONE in node.cgroups, TWO in node.cgroups) == (True, False)


def test_a_starter_that_appears_before_the_rmdir_keeps_its_tree(node):
    node.cgroup(TWO)
    node.when("rmdir", lambda: node.starter(110, 99, "slot1_2"))
    assert (repair(node)["changed"], TWO in node.cgroups) == (False, True)


def test_a_tree_with_processes_stays_unless_their_end_is_planned(node):
    node.add(200, 1, 40, TWO)
    assert repair(node)["spared"][0]["reason"] == "it still holds processes"
    observer = Observer(node.system, Policy(min_age=0))
    plans = plan_both(observer, survey(observer, observer.essentials()), OrphanOptions(), CgroupOptions())
    assert [one["action"] for plan in plans for one in plan["repairs"]] == ["end", "remove"]


def test_controllers_are_enabled_only_in_htcondors_cgroups(node):
    node.start_job()
    for path in ("/system.slice", f"{SERVICE}/htcondor"):
        node.cgroups[path] = node.cgroups[path]._replace(files={"cgroup.controllers": "memory"})
    repair(node, accept_limits=True)
    assert node.system.cgroups.written == [(f"{SERVICE}/htcondor", "cgroup.subtree_control", "+memory")]


def test_a_moved_job_goes_back_only_on_request(node):
    node.start_job()
    node.move_job_out()
    assert not repair(node)["changed"]
    assert (repair(node, return_jobs=True)["changed"], node.placement[101]) == (True, ONE)


def test_a_probes_clean_up_touches_no_jobs_tree(node):
    node.start_job()
    (tree,) = node.facts().ownership.trees
    clear_probe_tree(node.system.proc, node.system.cgroups, tree, [node.processes[101]])
    assert node.signals == []


def test_a_probes_clean_up_ends_and_removes_its_own(node):
    path = f"{SERVICE}/htcondor/condor_run_roost-probe-1_execute_slot1@wn"
    process = node.add(200, 1, 40, path)
    (tree,) = node.facts().ownership.trees
    clear_probe_tree(node.system.proc, node.system.cgroups, tree, [process])
    assert (200 in node.processes, path in node.cgroups) == (False, False)


def test_an_exempt_tree_stays(node):
    node.cgroup(TWO)
    policy = Policy(min_age=0, exempt_cgroups=(TWO,))
    assert (run_repair(node.system, policy, CgroupOptions(), False)["changed"], TWO in node.cgroups) == (False, True)


def test_no_controller_is_enabled_where_there_are_processes(node):
    node.start_job()
    base = f"{SERVICE}/htcondor"
    node.cgroups[base] = node.cgroups[base]._replace(files={"cgroup.controllers": "memory"})
    node.add(300, 1, 5, base, uid=99)
    assert (repair(node, accept_limits=True)["changed"], node.system.cgroups.written) == (False, [])


@pytest.mark.parametrize("policy", ["# none", "CGROUP_MEMORY_LIMIT_POLICY = hard", "CGROUP_MEMORY_LIMIT_POLICY = none"])
def test_no_memory_limit_begins_unless_the_site_has_asked(node, policy):
    node.configure(policy)
    node.start_job()
    base = f"{SERVICE}/htcondor"
    node.cgroups[base] = node.cgroups[base]._replace(files={"cgroup.controllers": "cpu io memory pids"})
    (spared,) = repair(node)["spared"]
    assert node.system.cgroups.written == []
    assert "1 of 1 running job use more memory than they asked for" in spared["reason"]
    (finding,) = (one for one in judge(node.facts())["findings"] if one["rule"] == "controller-missing")
    assert "roost_accept_limits" in spared["reason"]
    assert "roost_accept_limits" in finding["remedy"]
    assert repair(node, accept_limits=True, only_keys=[finding["key"]])["changed"]


def test_a_return_into_a_busy_cgroup_is_a_failure(node):
    node.start_job()
    node.move_job_out()
    node.cgroups[ONE] = node.cgroups[ONE]._replace(modified=float("inf"), files={"cgroup.subtree_control": "memory"})
    (failure,) = repair(node, return_jobs=True)["survivors"]
    assert (failure["action"], failure["outcome"], "busy" in failure["reason"]) == ("return", "survived", True)


def test_a_failure_leaves_the_other_repairs_made_and_reported(node):
    def refuse():
        raise PermissionError(1, "Operation not permitted")

    for path in (ONE, TWO):
        node.cgroup(path)
    node.when("rmdir", refuse)
    result = repair(node)
    assert [one["outcome"] for one in result["repairs"]] == ["failed", "done"]
    assert [one["cgroup"] for one in result["survivors"]] == [ONE]


def test_a_cgroup_that_is_busy_for_a_moment_is_no_failure(node):
    def a_process_is_dying():
        node.add(200, 1, 40, TWO)
        node.when("rmdir", lambda: node.end(200))

    node.cgroup(TWO)
    node.when("rmdir", a_process_is_dying)
    assert (repair(node)["survivors"], TWO in node.cgroups) == ([], False)


@pytest.mark.parametrize(("trees", "sub_cgroups"), [(1, 2000), (500, 0)])
def test_cgroups_share_a_listing_of_the_processes(node, trees, sub_cgroups):
    for slot in range(trees):
        node.cgroup(tree_of(f"slot1_{slot}"), descendants=sub_cgroups)
    listings, listing = [], node.system.proc.listing
    node.system.proc.listing = lambda: listings.append(1) or listing()
    assert (repair(node)["changed"], len(listings) < 200) == (True, True)


@pytest.mark.parametrize(("sub_cgroups", "most_removed"), [(3, 3), (2000, 30)])
def test_a_starter_that_appears_between_two_rmdirs_stops_the_removal(node, sub_cgroups, most_removed):
    node.cgroup(TWO, descendants=sub_cgroups)
    node.when("rmdir", lambda: node.when("rmdir", lambda: node.when("rmdir", lambda: node.starter(110, 99, "slot1_2"))))
    assert not repair(node)["changed"]
    assert sub_cgroups - node.cgroups[TWO].descendants <= most_removed
