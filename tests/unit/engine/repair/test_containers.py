import json

import pytest
from _engine.audit.run import judge
from _engine.base.errors import RoostError
from _engine.base.stored import HOME, REPAIRS
from _engine.command.processes import who
from _engine.model.policy import Policy
from _engine.repair.plan import NOT_REVIEWED, OrphanOptions
from _engine.repair.run import run_repair

from fakes.docker import FakeDocker

AT_ONCE = Policy(min_age=0)


@pytest.fixture
def docker(node):
    return FakeDocker(node)


def repair(node, policy=AT_ONCE, check_mode=False, **options):
    return run_repair(node.system, policy, OrphanOptions(**{"grace": 0.1, **options}), check_mode)


def leftovers(node):
    return [one for one in judge(node.facts())["findings"] if one["rule"] == "leftover-container"]


def left_because(node, docker, policy=AT_ONCE, **options):
    (spared,) = repair(node, policy, **options)["spared"]
    assert docker.acts == []
    return spared["reason"]


def test_a_live_job_has_its_containers_processes_cgroup_and_memory(node, docker):
    node.starter(100, 50, "slot1_1")
    node.add(101, 100, 51, uid=99)
    cgroup = docker.run(200, 60, starter=100)
    part = judge(node.facts())
    (job,) = part["jobs"]
    assert (job["id"], job["user"], job["root_pid"], job["cgroup"]) == ("7.1", "alice", 200, cgroup)
    assert (job["pid_count"], job["memory_bytes"], job["memory_limit_bytes"]) == (3, 1 << 20, 64 << 20)
    assert (part["status"], repair(node)["repairs"]) == ("clean", [])
    assert "job 7.1: it is in the container HTCJob7_1" in who(node.system, AT_ONCE, 201)["reason"]


@pytest.mark.parametrize("name", ["polite", "deaf"])
def test_a_leftover_is_recorded_then_asked_then_removed(node, docker, name):
    docker.run(200, 60, starter=100)
    node.processes[200] = node.processes[200]._replace(name=name)
    (finding,) = leftovers(node)
    assert (finding["pids"], who(node.system, AT_ONCE, 201)["verdict"]) == ([200, 201], "orphan")
    assert (repair(node, check_mode=True)["changed"], docker.acts) == (True, [])
    assert [one["outcome"] for one in repair(node, only_keys=[finding["key"]])["repairs"]] == ["done"]
    assert (docker.acts, leftovers(node), repair(node)["changed"]) == ([("kill", 200), ("rm", 200)], [], False)
    assert json.loads(node.files.texts[REPAIRS])["container"] == "HTCJob7_1_slot1_1_PID100"


@pytest.mark.parametrize(
    ("holder", "is_leftover"),
    [({"started": 60}, False), ({"started": 61}, True), ({"started": 50, "ended": True}, True)],
    ids=["under-any-name", "pid-reused", "zombie"],
)
def test_whatever_has_the_starters_pid_and_is_older_keeps_it(node, docker, holder, is_leftover):
    docker.run(200, 60, starter=100)
    node.add(100, 1, cgroup="/system.slice/other.service", **holder)
    assert (bool(leftovers(node)), repair(node)["changed"]) == (is_leftover, is_leftover)


def test_one_that_htcondor_did_not_make(node, docker):
    docker.run(300, 60, starter=100, name="site-database")
    assert leftovers(node) == []
    docker.run(200, 60, starter=100, mounts="/var/lib/condor/execute/dir_1000")
    assert "HTCondor may not have made it" in left_because(node, docker)
    assert "docker stop HTCJob7_1_slot1_1_PID100" in leftovers(node)[0]["remedy"]


def test_one_of_an_htcondor_that_is_itself_in_a_container(node, docker):
    docker.run(200, 60, starter=100)
    node.add(400, 1, 50, "/system.slice/other.service", name="condor_starter", namespace_depth=1)
    assert left_because(node, docker) == "a starter in another PID namespace could own it"


def test_a_pilots_starter_keeps_no_container(node, docker):
    node.start_job("slot1_2", 110)
    node.add(400, 111, 170, node.placement[111], name="condor_starter", namespace_depth=1)
    docker.run(200, 900, starter=100)
    assert repair(node)["changed"]


@pytest.mark.parametrize(
    "exemption",
    [{"exempt_accounts": ["alice"]}, {"exempt_units": ["docker.service"]}, {"exempt_cgroups": ["*/docker-*"]}],
)
def test_exemptions(node, docker, exemption):
    docker.run(200, 60, starter=100)
    assert left_because(node, docker, Policy.parse({"min_age": 0, **exemption})).endswith("is exempt")


def test_the_limits_of_a_run(node, docker):
    docker.run(200, 60, starter=100)
    assert "min_age" in left_because(node, docker, Policy(min_age=1e10))
    assert left_because(node, docker, only_keys=[]) == NOT_REVIEWED
    assert left_because(node, docker, max_jobs=0) == "the node is over max_jobs"
    node.files.full = (HOME,)
    with pytest.raises(RoostError, match="cannot be recorded"):
        repair(node)
    assert docker.acts == []


def test_in_doubt_nothing_is_a_leftover(node, docker):
    docker.run(200, 60, starter=100)
    node.condor.busy.append("slot1_1")
    assert (leftovers(node), repair(node)["status"], docker.acts) == ([], "unknown", [])


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda node: node.starter(100, 50, "slot1_1"),
        lambda node: node.add(202, 200, 70, node.placement[200], uid=1001),
        lambda node: setattr(node.users, "answers", False),
    ],
    ids=["its-starter-shows", "an-exempt-account-joins", "no-accounts"],
)
@pytest.mark.parametrize(("moment", "acts"), [("docker ps", []), ("docker kill", [("kill", 200)])])
def test_it_is_judged_again_before_each_act(node, docker, meanwhile, moment, acts):
    docker.run(200, 60, starter=100)
    node.processes[200] = node.processes[200]._replace(name="deaf")
    node.when(moment, lambda: meanwhile(node))
    repair(node, Policy.parse({"min_age": 0, "exempt_accounts": ["bob"]}))
    assert docker.acts == acts


def test_a_docker_that_refuses_is_a_failure(node, docker):
    docker.run(200, 60, starter=100)
    docker.refuses = ("kill", "rm")
    result = repair(node)
    assert (result["repairs"][0]["outcome"], result["changed"]) == ("survived", False)
    assert "not answering" in result["survivors"][0]["reason"]


def test_a_docker_that_cannot_be_asked_is_unknown_and_other_orphans_still_go(node, docker):
    docker.run(200, 60, starter=100)
    docker.refuses = ("ps",)
    node.add(300, 1, 40, "/htcondor/condor_execute_slot1_2@wn")
    result = repair(node)
    assert (result["status"], result["changed"], who(node.system, AT_ONCE, 201)["verdict"]) == (
        "unknown",
        True,
        "unknown",
    )


def test_a_docker_that_is_not_running_is_not_asked(node, docker):
    docker.run(200, 60, starter=100)
    node.end(50)
    assert (leftovers(node), node.ran("docker")) == ([], 0)
