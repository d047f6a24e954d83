import re

import pytest
from _engine.model.ledger import JobsBefore
from _engine.rollout import soak_jobs

from cases import VERSIONS, lts_logs, node_logs
from constructed import tree_of
from fakes.docker import FakeDocker
from fakes.node import FakeNode
from histories import PATH, add_runs

pytestmark = pytest.mark.usefixtures("utc")

LOG = "/var/log/condor/StarterLog"


@pytest.fixture
def node():
    return FakeNode()


def now(node):
    return node.facts().node.census.now


def on(node, work):
    return node.run("rollout", work)[1]


def look(node, since=None, needs_cgroups=True):
    since = now(node) - 2000 if since is None else since
    return on(node, lambda run: soak_jobs.look(run, since, JobsBefore({"alice": 9}), needs_cgroups))


def running(node, age, pid=100, slot="slot1_1"):
    started = int(node.facts().node.census.uptime - age) * 100
    node.starter(pid, started, slot)
    node.add(pid + 1, pid, started + 1, tree_of(slot))
    logged = (f"Starting a VANILLA universe job with ID: {pid}.0", f"Create_Process succeeded, pid={pid + 1}")
    node.files.texts[f"{LOG}.{slot}"] = "".join(f"1798500000 (pid:{pid}) {one}\n" for one in logged)


def test_only_the_jobs_since_the_change_count_each_as_it_ended(node):
    add_runs(node, now(node) - 5000, "alice killed*9")
    add_runs(node, now(node) - 1000, "alice good*3, alice removed*2, bob no-output*2, bob own-code, bob killed-late")
    found = look(node)
    assert found.started == found.proven == {"alice": (3, 0), "bob": (1, 3)}
    assert (found.before, found.cause) == ({"alice": (9, 0), "bob": (0, 0)}, "could not send their output")


def test_the_past_is_counted_in_the_same_way_and_only_each_accounts_latest(node):
    add_runs(node, now(node) - 5000, "alice killed*9, alice good*200, bob no-output*2, bob own-code")
    assert on(node, soak_jobs.jobs_before) == JobsBefore({"alice": 200}, {"bob": 3}, 1)
    assert on(node, soak_jobs.jobs_lately) == (1, {})
    add_runs(node, now(node) - 100, "bob good*9, bob killed*7")
    assert on(node, soak_jobs.jobs_lately).runs == {"bob": (3, 7)}


@pytest.mark.parametrize(
    ("runs", "good", "failed"),
    [
        ("bob good*48, bob own-code*63", 0, 63),
        ("bob good*90, bob killed*9, bob good, bob killed*9", 1, 18),
        ("bob good*48, bob own-code*2", 48, 2),
        ("bob good*48, bob own-code*30, bob good*5", 53, 30),
        (", ".join(["bob good*2, bob own-code"] * 30), 60, 30),
    ],
    ids=["broken", "mostly broken", "odd jobs", "recovered", "as ever"],
)
def test_an_account_that_went_bad_before_the_change_is_held_to_what_came_since(node, runs, good, failed):
    add_runs(node, now(node) - 5000, f"alice good*9, {runs}")
    before = on(node, soak_jobs.jobs_before)
    assert (before.good["alice"], before.good.get("bob", 0), before.failed["bob"]) == (9, good, failed)


def test_a_history_that_cannot_be_read_is_no_past(node):
    add_runs(node, now(node) - 100, "alice good*9")
    node.files.open = lambda path: open("/no/such")  # noqa: SIM115
    assert (on(node, soak_jobs.jobs_before), on(node, soak_jobs.jobs_lately)) == (JobsBefore(), (None, {}))


def test_jobs_are_not_lost_behind_the_tail_or_a_rotation(node):
    add_runs(node, now(node) - 1000, "alice killed*9")
    node.files.texts[f"{PATH}.20261229T040000"], node.files.texts[PATH] = node.files.texts[PATH], ""
    add_runs(node, now(node) - 900, "alice good*300")
    node.files.texts[PATH] = node.files.texts[PATH].replace("Owner", f"Environment = {'x' * 4000}\nOwner")
    assert look(node).started == {"alice": (300, 9)}


def test_a_young_job_is_no_failure_and_no_proof_nor_are_those_after_it(node):
    add_runs(node, now(node) - 1000, "alice good")
    running(node, age=100)
    running(node, age=30, pid=200, slot="slot1_2")
    add_runs(node, now(node) - 20, "alice good*5, alice killed")
    assert (look(node).started, look(node).proven) == ({"alice": (8, 1)}, {"alice": (2, 0)})


def test_a_running_job_counts_for_its_owner_and_not_for_its_slot_user(node):
    running(node, age=100)
    node.condor.busy.append("slot1_1")
    node.condor.slot["RemoteOwner"] = "carol@example.org"
    assert look(node).proven == {"carol": (1, 0)}


def test_a_job_that_has_ended_counts_only_if_it_had_its_cgroup(node):
    add_runs(node, now(node) - 1000, "alice good*3")
    node.files.texts[f"{LOG}.slot1_9"] = node.files.texts[f"{LOG}.slot1_9"].replace("Successfully moved procid", "", 2)
    assert (look(node).good, look(node, needs_cgroups=False).good) == (1, 3)


def test_a_running_job_got_no_cgroup_only_if_it_is_still_in_its_starters(node):
    running(node, age=100)
    node.cgroup("/user.slice/run-1.scope")
    node.placement[101] = "/user.slice/run-1.scope"
    assert (look(node).good, look(node).jobs_outside) == (1, [])
    node.placement[101] = node.placement[100]
    assert (look(node).good, look(node).jobs_outside) == (0, ["job 100.0"])


def test_a_running_docker_job_counts(node):
    started = int(node.facts().node.census.uptime - 100) * 100
    node.starter(100, started, "slot1_1")
    FakeDocker(node).run(300, started + 50, starter=100)
    assert (look(node).good, look(node).jobs_outside) == (1, [])


def recorded(version, logs):
    node = FakeNode(version)
    add_runs(node, 0, "")
    node.files.texts.update({f"/var/log/condor/{name}": text for name, text in logs.items()})
    return look(node, since=0)


@pytest.mark.parametrize("name", ["23.0.8-stream", "24.0.23-stream", "24.0.23-with-controllers"])
def test_the_good_jobs_of_the_lts_releases_count(name):
    logs = lts_logs(name)
    good = len(re.findall(r"\nExitCode = 0\n", logs["startd_history"]))
    assert recorded(name.partition("-")[0], logs).good == good > 5


@pytest.mark.parametrize("version", VERSIONS)
def test_real_docker_jobs(version):
    """Two exited with 0, as their starter saw it, and one was removed."""
    found = recorded(version, node_logs(version, "docker"))
    assert (found.good, found.failed) == (2, 8)


@pytest.mark.parametrize("version", ["23.0.8", "24.0.23"])
def test_real_deaths_are_no_good_jobs(version):
    found = recorded(version, lts_logs(f"{version}-deaths"))
    assert (found.good, found.failed) == (3, 14)
