"""The judge of failing jobs on real pools: in a soak, in the audit, in the outcomes and in explain's leads."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import condor, docker, engine, lifecycle, playbooks, pool, remedies
from lab.host import wait_for
from lab.lifecycle import Spec
from tools.stranger import Stranger

pytestmark = pytest.mark.slow
both_releases = pytest.mark.parametrize("image", ["trixie", "forky"])

PLAIN = '#!/bin/sh\nexec "$@"\n'
KILLS_NINE_OF_TEN = """#!/bin/sh
case "$*" in *probe*) exec "$@" ;; esac
echo >> /srv/count
test $(($(wc -l < /srv/count) % 10)) = 0 && exec "$@"
kill -9 $$
"""
SOURCES_A_MISSING_FILE = '#!/bin/sh\n. /etc/site/environment.sh\nexec "$@"\n'
LOOK = """
from _engine.harden.run import RunOptions, run_role
from _engine.model.ledger import JobsBefore
from _engine.rollout.soak_jobs import look
found = run_role(system(), "rollout", policy(), RunOptions(), lambda run: look(run, 0, JobsBefore(), True))[1]
result = [found.started, found.proven, found.jobs_outside]
"""


@pytest.fixture
def start():
    def start(image, count=2):
        manager, nodes = pool.start_pool("cm", {f"wn{number + 1}": Spec(image) for number in range(count)})
        for node in nodes:
            node.write("/srv/wrapper", PLAIN, "755")
            node.write("/etc/condor/config.d/50-site", "USER_JOB_WRAPPER = /srv/wrapper\n")
            node.run("condor_reconfig")
        return manager, nodes

    yield start
    lifecycle.stop_all()


def on(node):
    return f'requirements = TARGET.Machine == "{node.name}"'


def stream(manager, node, script="sleep 1", user="alice"):
    condor.queue_shell(manager, script, 5000, user, f"max_materialize = 2\n{on(node)}")


def await_runs(node, count, user="alice"):
    runs = f"$(grep -c '^[*].*Owner = \"{user}\"' /var/log/condor/startd_history)"
    node.wait_until(f"test {runs} -ge {count}", timeout=300)


@both_releases
def test_a_change_that_kills_nine_of_a_pilots_ten_jobs_stops_at_the_canary(start, image):
    manager, nodes = start(image)
    for node in nodes:
        node.write("/srv/deadly", KILLS_NINE_OF_TEN, "755")
        node.write("/srv/count", "", "666")
        stream(manager, node)
    for node in nodes:
        await_runs(node, 10)

    run = playbooks.run("rollout", status=2, condor_settings_extra={"USER_JOB_WRAPPER": "/srv/deadly"})
    (canary,) = (node for node in nodes if run.host(node)["status"] == "failed")
    (other,) = set(nodes) - {canary}
    assert re.search("real jobs of alice failed after the change, against 0 of", run.host(canary)["failures"][0])
    assert [node.run("condor_config_val USER_JOB_WRAPPER") for node in nodes] == ["/srv/wrapper"] * 2
    assert (pool.takes_jobs(canary), pool.takes_jobs(other), other.run("wc -l < /srv/count")) == (False, True, "0")


def test_an_idle_canary_lets_a_deadly_change_reach_only_one_busy_node(start):
    manager, (idle, *busy) = start("trixie", count=3)
    for node in (idle, *busy):
        node.write("/srv/deadly", KILLS_NINE_OF_TEN, "755")
        node.write("/srv/count", "", "666")
    for node in busy:
        condor.start_job(node, schedd=manager)
        stream(manager, node)
    for node in busy:
        await_runs(node, 10)

    change = {"condor_settings_extra": {"USER_JOB_WRAPPER": "/srv/deadly"}, "rollout_soak_timeout": 20}
    run = playbooks.run("rollout", status=2, **change)
    assert "no real job has shown the change" in run.host(idle)["notes"]
    assert sorted(node.succeeds("test -s /srv/count") for node in busy) == [False, True]


def test_a_user_whose_jobs_break_everywhere_during_the_soak_halts_nothing(start):
    manager, nodes = start("trixie")
    for node in nodes:
        stream(manager, node, "sleep 3")
        stream(manager, node, "sleep 1; test ! -e /srv/broken", "bob")
    for node in nodes:
        await_runs(node, 15, "bob")

    change = {"condor_settings_extra": {"JOB_RENICE_INCREMENT": 7}, "rollout_soak_jobs": 30}
    with ThreadPoolExecutor() as threads:
        running = threads.submit(playbooks.run, "rollout", **change)
        is_changed = "condor_config_val JOB_RENICE_INCREMENT | grep -x 7"
        wait_for("a canary", lambda: running.done() or any(node.succeeds(is_changed) for node in nodes), timeout=300)
        for node in nodes:
            node.run("touch /srv/broken")
        run = running.result()
    assert sorted(run.report["progress"]["stages"]["done"]) == ["wn1", "wn2"]
    assert [one["severity"] for one in engine.findings(run.host(nodes[0]), "jobs-failing")] == ["warning"]


@both_releases
def test_a_wrapper_that_sources_a_missing_file(start, image, tmp_path):
    manager, (healthy, broken) = start(image)
    broken.write("/srv/wrapper", SOURCES_A_MISSING_FILE, "755")
    clusters = []
    for user in ("alice", "bob"):
        clusters.append(condor.queue_shell(manager, "true", 4, user, on(healthy)))
        clusters.append(condor.queue_shell(manager, "true", 26, user, on(broken)))
    for cluster in clusters:
        condor.await_queue(manager, cluster)
    for user in ("alice", "bob"):
        await_runs(broken, 26, user)

    audit = playbooks.run("audit")
    (finding,) = engine.findings(audit.host(broken), "jobs-failing")
    assert (finding["severity"], finding["evidence"]["by_account"]) == ("critical", {"alice": 26, "bob": 26})
    assert "52 of them exited at once with 2" in finding["summary"]
    assert engine.findings(audit.host(healthy), "jobs-failing") == []

    admin = Stranger(tmp_path, playbooks.NEWEST)
    admin.sit_beside(manager)
    admin.install("tarball")
    _, output = admin.play("explain", "-e", "roost_pool=192.0.2.1")
    assert re.search(r"  52 of 6[0-9] runs failed", output), output
    assert "node wn2 stands out: 52 of 52 runs failed (100%), against 0 of the same users' other 8" in output

    def mend():
        broken.write("/srv/wrapper", PLAIN, "755")
        condor.await_queue(manager, condor.queue_shell(manager, "true", more=on(broken)))

    remedies.follow(broken, "jobs-failing", by_hand=mend)


@both_releases
def test_payloads_that_kill_their_own_group_on_a_busy_node_give_no_lead(own_node, image):
    node = own_node(image=image)
    script = "sleep $((1 + $(Process) % 4)); test $(($(Process) % 5)) != 3 || kill -9 0"
    condor.await_queue(node, condor.queue_shell(node, script, 40))
    await_runs(node, 40)
    explained = engine.explain(node)
    assert ([one["signal"] for one in explained["exits"]], explained["patterns"]) == ([9] * 8, [])
    assert engine.explain(node, job=explained["exits"][0]["job"])["patterns"] == []


def test_a_clean_up_by_account_gives_a_lead_once_it_has_struck_again_and_again(own_node):
    node = own_node()
    victims = []
    for _ in range(4):
        victim, sibling = condor.start_job(node, user="bob"), condor.start_job(node, user="bob")
        # The life of the victim is the baseline.
        node.wait_until(f"test $(ps -o etimes= -p {victim.pid}) -ge 12")
        ended = f"grep -q 'Process exited, pid={sibling.pid},' /var/log/condor/StarterLog.slot*"
        sibling.release(then=f"until {ended}; do sleep 0.05; done; pkill -9 -U bob")
        condor.outcome(node, victim.id, "ClusterId")
        victims.append(victim.id)
    assert [(one["pattern"], one["jobs"]) for one in engine.explain(node)["patterns"]] == [
        ("dies-when-sibling-ends", victims)
    ]


@pytest.mark.parametrize("image", ["trixie-docker", "forky-docker"])
def test_the_soak_counts_jobs_in_docker(own_node, image):
    node = own_node(image=image)
    for script in ("true", "exit 1"):
        condor.outcome(node, docker.queue(node, script), "ExitCode")
    await_runs(node, 2)
    job = docker.start_job(node)
    node.wait_until(f"test $(ps -o etimes= -p {job.container.pid}) -gt 60", timeout=120)
    assert engine.call(node, LOOK) == [{"alice": [2, 1]}, {"alice": [2, 1]}, []]
