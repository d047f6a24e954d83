from _engine.model.policy import Policy
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.repair.gate import clear_probe_tree
from _engine.repair.plan import CgroupOptions, OrphanOptions
from _engine.repair.run import plan_both, run_repair

from constructed import LEAF, SERVICE, tree_of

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
    repair(node)
    assert node.system.cgroups.written == [(f"{SERVICE}/htcondor", "cgroup.subtree_control", "+memory")]


def test_a_moved_job_goes_back_only_on_request(node):
    node.start_job()
    node.files.texts["/var/log/condor/StarterLog.slot1_1"] = (
        "1772366400 Starting a VANILLA universe job with ID: 7.0\n1772366400 Create_Process succeeded, pid=101\n"
    )
    node.placement[101] = LEAF
    assert not repair(node)["changed"]
    assert (repair(node, return_jobs=True)["changed"], node.placement[101]) == (True, ONE)


def test_a_probes_clean_up_touches_no_jobs_tree(node):
    node.start_job()
    (tree,) = node.facts().ownership.trees
    clear_probe_tree(node.system.proc, node.system.cgroups, tree, [node.processes[101]])
    assert node.signals == []


def test_an_exempt_tree_stays(node):
    node.cgroup(TWO)
    policy = Policy(min_age=0, exempt_cgroups=(TWO,))
    assert (run_repair(node.system, policy, CgroupOptions(), False)["changed"], TWO in node.cgroups) == (False, True)


def test_no_controller_is_enabled_where_there_are_processes(node):
    node.start_job()
    base = f"{SERVICE}/htcondor"
    node.cgroups[base] = node.cgroups[base]._replace(files={"cgroup.controllers": "memory"})
    node.add(300, 1, 5, base, uid=99)
    assert (repair(node)["changed"], node.system.cgroups.written) == (False, [])
