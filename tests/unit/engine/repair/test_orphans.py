import json
import signal
from signal import SIGKILL, SIGSTOP, SIGTERM

import pytest
from _engine.base.errors import RoostError
from _engine.base.stored import HOME, REPAIRS
from _engine.model.policy import Policy
from _engine.model.results import failures_among
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.ownership.attribute import Verdict
from _engine.repair.gate import SignalGate
from _engine.repair.plan import NOT_REVIEWED, OrphanOptions, OrphanPlan, plan_orphans
from _engine.repair.run import run_repair

from constructed import STARTD, tree_of

TWO = tree_of("slot1_2")


AT_ONCE = Policy(min_age=0)


@pytest.fixture
def node(node):
    node.start_job()
    node.add(200, 1, 40, TWO)
    return node


def repair(node, policy=AT_ONCE, check_mode=False, **options):
    return run_repair(node.system, policy, OrphanOptions(**{"grace": 0.1, **options}), check_mode)


def reasons(node, policy=AT_ONCE, **options):
    result = repair(node, policy, **options)
    assert node.signals == []
    return [one["reason"] for one in result["spared"]]


def test_an_orphan_is_recorded_then_asked_then_killed(node):
    node.add(201, 200, 41, TWO, name="deaf")
    assert ([one["outcome"] for one in repair(node, check_mode=True)["repairs"]], node.signals) == (["planned"], [])
    result = repair(node)
    assert node.signals == [(200, SIGTERM), (201, SIGTERM), (201, signal.SIGCONT), (201, SIGKILL)]
    assert (result["status"], result["repairs"][0]["outcome"], 101 in node.processes) == ("clean", "done", True)
    assert json.loads(node.files.texts[REPAIRS])["pids"] == [200, 201]
    assert not repair(node)["changed"]


def test_it_is_ended_although_the_startd_hangs(node):
    node.condor.is_hung = True
    assert (repair(node)["changed"], 200 in node.processes) == (True, False)


def test_nothing_is_ended_without_a_record(node):
    node.files.full = (HOME,)
    with pytest.raises(RoostError, match="cannot be recorded"):
        repair(node)
    assert node.signals == []


def test_the_limits_of_a_run(node):
    assert "min_age is 1e+10 s" in reasons(node, Policy(min_age=1e10))[0]
    assert reasons(node, max_jobs=0) == ["the node is over max_jobs"]
    assert reasons(node, only_keys=["another"]) == [NOT_REVIEWED]


@pytest.mark.parametrize(
    "exemption", [{"exempt_accounts": ["@pool"]}, {"exempt_cgroups": ["*slot1_2@*"]}, {"exempt_units": ["condor.*"]}]
)
def test_exemptions(node, exemption):
    assert reasons(node, Policy.parse({"min_age": 0, **exemption}))[0].endswith("is exempt")


def test_a_mistyped_exemption_stops_it_unless_the_pool_has_vouched(node):
    policy = Policy.parse({"min_age": 0, "exempt_accounts": ["Alice"]})
    with pytest.raises(RoostError, match="did you mean 'alice'"):
        repair(node, policy)
    assert repair(node, policy._replace(exemptions_checked=True))["changed"]


def test_without_the_accounts_names_nothing_is_ended(node):
    node.users.answers = False
    assert (repair(node)["status"], node.signals) == ("unknown", [])


def test_without_the_accounts_names_no_end_is_planned_either(node):
    node.users.answers = False
    observer = Observer(node.system, AT_ONCE)
    facts = survey(observer, observer.essentials())
    assert facts.ownership.having(Verdict.ORPHAN)
    assert plan_orphans(facts, OrphanOptions()) == OrphanPlan()


def test_suspects_go_only_on_request_when_job_only_and_no_job_could_own_them(node):
    node.end(200)
    node.add(300, 1, 500, "/system.slice/atd.service")
    job_only = Policy.parse({"min_age": 0, "job_only_accounts": ["alice"]})
    assert reasons(node, job_only, suspects=True) == ["a live job could own it"]
    node.end_job()
    assert reasons(node, job_only) == []
    assert reasons(node, suspects=True) == ["alice is not declared job-only"]
    assert repair(node, job_only, suspects=True)["changed"]


def test_a_suspect_stays_that_a_moved_and_renamed_starter_could_own(node):
    node.end(200)
    node.end_job()
    node.add(250, 1, 400, TWO, uid=0)
    node.add(251, 250, 401, TWO)
    node.add(300, 1, 500, "/system.slice/atd.service")
    job_only = Policy.parse({"min_age": 0, "job_only_accounts": ["alice"]})
    assert reasons(node, job_only, suspects=True) == ["root put it there", "a live job could own it"]


def test_what_root_put_there_is_never_ended(node):
    node.end(200)
    node.add(300, 1, 60, TWO, uid=0)
    assert reasons(node, Policy.parse({"min_age": 0, "job_only_accounts": ["*"]}), suspects=True) == [
        "root put it there"
    ]


def test_it_judges_again_after_pinning(node):
    def its_starter_shows():
        node.starter(110, 30, "slot1_2")
        node.add(200, 110, 40, TWO)

    node.when("pin", its_starter_shows)
    assert (repair(node)["repairs"][0]["outcome"], node.signals) == ("not needed", [])


def test_a_doubt_after_pinning_stops_it(node):
    node.when("pin", lambda: node.condor.busy.append("slot1_7"))
    assert (repair(node)["status"], node.signals) == ("unknown", [])


def test_the_orphans_of_the_slots_next_job_were_not_planned(node):
    def next_job_comes_and_goes():
        node.end(200)
        node.cgroups[TWO] = node.cgroups[TWO]._replace(inode=2)
        node.add(250, 1, 900, TWO)

    node.when("pin", next_job_comes_and_goes)
    assert (repair(node)["changed"], node.signals) == (False, [])


def test_in_a_claimed_tree_an_orphan_is_stopped_before_it_is_killed(node):
    node.end(200)
    node.add(210, 1, 40, tree_of("slot1_1"), name="deaf")
    repair(node)
    assert node.signals[2:] == [(210, SIGSTOP), (210, SIGKILL)]


def test_one_that_cannot_die_is_reported_and_is_no_change_again(node):
    node.processes[200] = node.processes[200]._replace(state="D", name="deaf")
    first, second = repair(node), repair(node)
    assert (first["repairs"][0]["outcome"], second["changed"]) == ("survived", False)
    assert (failures_among(first["repairs"]), failures_among(second["repairs"])) == (first["repairs"], [])
    assert "drain and reboot" in second["survivors"][0]["reason"]


def chase(node, meanwhile, policy=AT_ONCE):
    observer = Observer(node.system, policy)
    facts = survey(observer, observer.essentials())
    strays = facts.ownership.having(Verdict.ORPHAN)
    node.when("listing a cgroup", meanwhile)
    SignalGate(observer, facts, strays).chase(strays[0])
    return [pid for pid, _ in node.signals]


def test_the_chase_kills_what_turns_up(node):
    assert chase(node, lambda: node.add(260, 1, 900, TWO)) == [260, 200]


def test_the_chase_stops_when_a_starter_may_have_been_born(node):
    assert chase(node, lambda: node.add(110, STARTD, 900, uid=0)) == []


def test_the_chase_stops_at_roots_process(node):
    assert chase(node, lambda: node.add(260, 1, 900, TWO, uid=0)) == []


def test_the_chase_kills_nothing_that_has_left_the_tree(node):
    node.add(300, 1, 900, tree_of("slot1_1"))
    listing = node.system.cgroups.pids_within
    node.system.cgroups.pids_within = lambda cgroup: listing(cgroup) and [300, 200]
    assert chase(node, lambda: None) == [200]


@pytest.mark.parametrize(
    "unrelated", [{"exempt_accounts": ["bob"]}, {"exempt_units": ["cron.service"]}, {"exempt_cgroups": ["/other"]}]
)
def test_an_unrelated_exemption_does_not_stop_the_chase(node, unrelated):
    assert chase(node, lambda: node.add(260, 1, 900, TWO), Policy.parse({"min_age": 0, **unrelated})) == [260, 200]


def test_the_chase_stops_at_an_account_that_was_not_judged(node):
    assert chase(node, lambda: node.add(260, 1, 900, TWO, uid=1001)) == []


def test_the_chase_stops_at_an_exempt_cgroup(node):
    policy = Policy.parse({"min_age": 0, "exempt_cgroups": ["*/kept"]})
    assert chase(node, lambda: node.add(260, 1, 900, f"{TWO}/kept"), policy) == []


def test_the_chase_stops_at_a_child_of_roots(node):
    assert chase(node, lambda: node.add(260, 5, 900, TWO)) == []


def test_there_is_no_chase_in_a_claimed_tree(node):
    node.starter(110, 99, "slot1_2")
    assert chase(node, lambda: None) == []


def test_an_exempt_process_that_joins_the_group_after_pinning_spares_it(node):
    node.when("pin", lambda: node.add(201, 200, 41, TWO, uid=1001))
    repair(node, Policy.parse({"min_age": 0, "exempt_accounts": ["bob"]}))
    assert node.signals == []
