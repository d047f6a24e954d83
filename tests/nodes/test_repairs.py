import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import condor, engine, incidents, playbooks
from lab.engine import findings
from lab.incidents import daemon_of

READY = "\nuntil test -s daemon; do sleep 0.05; done"
DEAF = "(setsid env -i sh -c 'trap \"\" TERM; echo $$ > daemon; exec sleep 9000' &)" + READY
POLITE = "(setsid env -i sh -c 'trap \"echo bye > last; exit\" TERM; echo $$ > daemon; sleep 9000 & wait' &)" + READY
BREEDER = "(setsid env -i sh -c 'trap \"\" TERM; while :; do sleep 0.2 & sleep 0.01; done' &)"
HOPPER = (
    "setsid env -i python3 -c 'import os, signal\nsignal.signal(15, signal.SIG_IGN)\n"
    "while not os.fork(): os.setsid()\nos._exit(0)' >/dev/null 2>&1"
)
SLOW_HOPPER = HOPPER.replace("import os,", "import os, time,").replace("os.setsid()", "time.sleep(0.02)")
WITHOUT_PIDFD = "import os\ndel os.pidfd_open\n"


def is_empty(node, job):
    return "populated 0" in node.run(f"cat /sys/fs/cgroup{job.tree}/cgroup.events")


def orphans(node, *bodies, last_user="alice"):
    """All run at once, since a slot's next job would clear the last one's cgroup."""
    users = ["alice"] * (len(bodies) - 1) + [last_user]
    jobs = [condor.await_start(node, *job) for job in [condor.submit(node, user=user) for user in users]]
    # Started from outside, since the procd kills whatever it has once seen below a starter.
    for job, body, user in zip(jobs, bodies, users, strict=True):
        node.write(f"{job.folder}/body", body)
        enter = f"cd {job.folder}; echo $$ > /sys/fs/cgroup{job.cgroup}/cgroup.procs"
        node.run(f"{enter}; exec {condor.as_user(user)} sh body </dev/null >/dev/null 2>&1")
    for job in jobs:
        job.kill_starter()
    return jobs


@pytest.mark.parametrize("kernel", ["", pytest.param(WITHOUT_PIDFD, marks=pytest.mark.slow)], ids=["pidfd", "no-pidfd"])
def test_it_wins_against_deaf_stopped_frozen_and_forking_orphans(node, kernel):
    live = condor.start_job(node, incidents.DAEMON)
    jobs = polite, _, stopped, frozen, _, _ = orphans(node, POLITE, DEAF, POLITE, DEAF, BREEDER, HOPPER)
    node.run(f"kill -STOP {daemon_of(stopped)}; echo 1 > /sys/fs/cgroup{frozen.tree}/cgroup.freeze")
    assert not any(is_empty(node, job) for job in jobs)

    result = engine.call(node, f"{kernel}result = repair('orphans')")
    assert sorted((one["cgroup"], one["outcome"]) for one in result["repairs"]) == sorted(
        (job.tree, "done") for job in jobs
    )
    assert result["survivors"] == []
    assert all(is_empty(node, job) for job in jobs)
    assert (polite.note("last"), stopped.note("last")) == ("bye", "bye")
    assert len(engine.repair(node, "cgroups")["repairs"]) == len(jobs)
    assert [engine.repair(node, kind)["changed"] for kind in ("orphans", "cgroups")] == [False, False]
    assert node.is_running(daemon_of(live))
    assert live.finish() == 0


@pytest.mark.parametrize(
    ("body", "unrelated"),
    [
        pytest.param(SLOW_HOPPER, {"exempt_accounts": ["bob"]}, id="account"),
        pytest.param(SLOW_HOPPER, {"exempt_accounts": ["@guest"]}, id="group", marks=pytest.mark.slow),
        pytest.param(SLOW_HOPPER, {"exempt_units": ("cron.service",)}, id="unit", marks=pytest.mark.slow),
        pytest.param(SLOW_HOPPER, {"exempt_cgroups": ("/user.slice",)}, id="cgroup", marks=pytest.mark.slow),
        pytest.param(HOPPER, {"exempt_accounts": ["bob"]}, id="without-a-pause", marks=pytest.mark.slow),
    ],
)
def test_an_orphan_that_forks_and_exits_is_ended_beside_an_unrelated_exemption(node, body, unrelated):
    (job,) = orphans(node, body)
    assert not is_empty(node, job)
    assert [one["outcome"] for one in engine.repair(node, "orphans", **unrelated)["repairs"]] == ["done"]
    assert is_empty(node, job)


def test_sub_cgroups_with_the_names_of_control_files(node):
    names = "pids.max pids.events memory.max memory.current memory.events"
    body = f"{incidents.DAEMON}\nfor name in {names}; do mkdir /sys/fs/cgroup$cgroup/$name; done"
    live, dead = condor.start_job(node, body), incidents.orphan(node, body)
    assert node.succeeds(f"test -e /sys/fs/cgroup{live.cgroup}/pids.max")
    assert engine.audit(node)["unknowns"] == []
    assert [engine.repair(node, kind)["status"] for kind in ("orphans", "cgroups")] == ["clean", "clean"]
    assert not node.succeeds(f"test -e /sys/fs/cgroup{dead.tree}")
    assert live.finish() == 0


@pytest.mark.slow
def test_a_return_that_the_kernel_refuses_fails_the_playbook(node):
    job = incidents.moved_by_systemd(condor.start_job(node))
    # Beside a threaded cgroup, a plain one is an invalid domain.
    threaded = f"/sys/fs/cgroup{job.base}/threaded"
    node.run(f"mkdir {threaded}; echo threaded > {threaded}/cgroup.type")
    try:
        part = playbooks.run("repair", "-l", node.name, repair_return_jobs=True, status=2).host(node)
    finally:
        node.run(f"rmdir {threaded}")
    assert [(one["action"], one["outcome"]) for one in part["repairs"]] == [("return", "failed")]
    assert job.finish() == 0


def test_more_orphans_than_it_may_open_files(node):
    live = condor.start_job(node, incidents.DAEMON)
    (job,) = orphans(node, "trap '' TERM; for _ in $(seq 300); do setsid env -i sleep 9000 & done")
    (repair,) = engine.call(node, "result = repair('orphans')", prefix="prlimit --nofile=200")["repairs"]
    assert (repair["pid_count"], repair["outcome"], is_empty(node, job)) == (300, "done", True)
    assert live.finish() == 0


@pytest.mark.slow
def test_age_cap_exemptions_and_reviewed_keys(node):
    first, second, bobs = orphans(node, *[incidents.DAEMON] * 3, last_user="bob")

    def planned(options=None, **site):
        result = engine.repair(node, "orphans", options, check_mode=True, **site)
        return {one["cgroup"] for one in result["repairs"]}, {one["reason"] for one in result["spared"]}

    young = playbooks.module(node, "orphan_repair")
    assert not young["changed"]
    assert ["min_age is 300 s" in spared["reason"] for spared in young["spared"]] == [True] * 3
    assert not playbooks.module(node, "cgroup_repair")["changed"]
    refused = engine.repair(node, "orphans", {"max_jobs": 2})
    assert (refused["changed"], "come from 3 jobs, and max_jobs is 2" in refused["refusal"]) == (False, True)
    assert planned({"max_jobs": 3})[0] == {first.tree, second.tree, bobs.tree}
    assert planned(exempt_accounts=["@bob"]) == ({first.tree, second.tree}, {"the account bob is exempt"})
    assert planned(exempt_cgroups=(first.tree,)) == ({second.tree, bobs.tree}, {f"the cgroup {first.tree} is exempt"})
    exempt = findings(engine.audit(node, exempt_accounts=["bob"]), "orphan-process")
    assert sorted(str(finding["evidence"]["exempt"]) for finding in exempt) == [
        "None",
        "None",
        "the account bob is exempt",
    ]

    stopped = playbooks.run("repair", "-l", node.name, min_age=0, repair_pool_max_jobs=2, status=2)
    assert "Nothing was repaired: the pool has orphans from 3 jobs" in stopped.output
    assert all(node.is_running(daemon_of(job)) for job in (first, second, bobs))

    report = stopped.report
    report["hosts"][node.name]["findings"] = [
        one for one in stopped.host(node)["findings"] if one["cgroup"] == second.tree
    ]
    reviewed = playbooks.report_dir() / "reviewed.json"
    reviewed.write_text(json.dumps(report))
    done = playbooks.run("repair", "-l", node.name, min_age=0, repair_reviewed_report=str(reviewed)).host(node)
    assert [(one["action"], one["cgroup"]) for one in done["repairs"]] == [
        ("end", second.tree),
        ("remove", second.tree),
    ]
    assert [node.is_running(daemon_of(job)) for job in (first, second, bobs)] == [True, False, True]


def test_evidence_is_recorded_and_two_runs_do_not_interfere(node):
    job = incidents.orphan(node, DEAF)
    node.run("rm -f /var/lib/roost/repairs.jsonl")
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda _: engine.repair(node, "orphans"), range(2)))
    assert sorted(result["changed"] for result in results) == [False, True]
    (record,) = map(json.loads, node.run("cat /var/lib/roost/repairs.jsonl").splitlines())
    assert (record["user"], record["job"], record["proof"]) == ("alice", job.id, "no starter claims its job cgroup")
    assert daemon_of(job) in record["pids"]
    assert {"command", "age_seconds", "cpu_seconds", "time"} <= record.keys()
    node.wait_until(f"journalctl -t roost | grep -q 'of alice from job {job.id} '")


def test_nothing_is_ended_without_a_record_and_a_killed_run_is_finished_by_the_next(node):
    job = incidents.orphan(node, DEAF)
    node.run("rm -rf /var/lib/roost; mkdir -p /var/lib/roost/repairs.jsonl")
    assert "evidence cannot be recorded" in playbooks.module(node, "orphan_repair", {"min_age": 0})["msg"]
    node.run("rmdir /var/lib/roost/repairs.jsonl")

    source = f"{engine.PRELUDE}\nimport os\nprint(os.getpid(), flush=True)\nrepair('orphans', {{'grace': 600}})"
    node.write("/srv/slow.py", source)
    with subprocess.Popen([*node.ssh_command(), "python3 /srv/slow.py"], stdout=subprocess.PIPE, text=True) as run:
        pid = run.stdout.readline().strip()
        node.wait_until("test -s /var/lib/roost/repairs.jsonl")
        node.run(f"kill -KILL {pid}")
    assert node.is_running(daemon_of(job))
    assert engine.repair(node, "orphans")["changed"]
    assert is_empty(node, job)


def test_an_orphan_in_the_cgroup_of_the_slots_next_job(node):
    dead = incidents.orphan(
        node, "(setsid env -i sh -c 'echo $$ > daemon; trap exit TERM; while :; do sleep 1; done' &)"
    )
    node.run(
        f"mkdir /sys/fs/cgroup/aside; for pid in $(cat /sys/fs/cgroup{dead.tree}/cgroup.procs)\n"
        "do echo $pid > /sys/fs/cgroup/aside/cgroup.procs || true; done"
    )
    live = condor.start_job(node, incidents.DAEMON)
    node.run(
        f"echo {daemon_of(dead)} > /sys/fs/cgroup{live.cgroup}/cgroup.procs; echo 1 > /sys/fs/cgroup/aside/cgroup.kill"
    )
    node.wait_until("rmdir /sys/fs/cgroup/aside")
    (repair,) = engine.repair(node, "orphans")["repairs"]
    assert repair["proof"] == "it is older than the starter that has its job cgroup now"
    assert [node.is_running(daemon_of(job)) for job in (dead, live)] == [False, True]
    assert live.finish() == 0


def test_suspects_go_only_on_request_when_job_only_and_no_job_could_own_them(node):
    job = condor.start_job(node, "echo 'exec sleep 9000' | env -i /usr/bin/at now")
    node.wait_until("pgrep -u alice -x sleep")

    def reasons(**site):
        result = engine.repair(node, "orphans", {"suspects": True}, **site)
        assert not result["changed"]
        return {spared["reason"] for spared in result["spared"]}

    assert reasons(job_only_accounts=["alice"]) == {"a live job could own it"}
    assert job.finish() == 0
    node.wait_until("! pgrep -x 'condor_shadow|condor_starter'")
    assert reasons(job_accounts=["alice"]) == {"alice is not declared job-only"}
    (reason,) = reasons(job_only_accounts=["alice"], exempt_units=("atd.service", "user-*"))
    assert reason in ("the unit atd.service is exempt", "the unit user-* is exempt")
    assert not engine.repair(node, "orphans", job_only_accounts=["alice"])["changed"]
    ended = engine.repair(node, "orphans", {"suspects": True}, job_only_accounts=["alice"])
    assert (ended["changed"], [one["outcome"] for one in ended["repairs"]]) == (True, ["done"])
    assert not node.succeeds("pgrep -u alice -x sleep")


def test_a_moved_job_is_put_back_only_on_request(node):
    job = incidents.moved_by_systemd(condor.start_job(node, "sleep 9000 &"))
    assert not engine.repair(node, "cgroups")["changed"]
    (repair,) = engine.repair(node, "cgroups", {"return_jobs": True})["repairs"]
    assert (repair["summary"], "stay charged" in repair["limits"]) == (f"2 processes of job {job.id}", True)
    assert node.run(f"tail -n 1 /proc/{job.pid}/cgroup") == f"0::{job.cgroup}"
    assert findings(engine.audit(node), "job-outside-cgroup") == []
    assert job.finish() == 0


@pytest.mark.parametrize("kind", ["unmapped", "unrecognised"])
def test_a_starter_that_cannot_be_mapped_stops_all_repairs(node, kind):
    dead = incidents.orphan(node)
    empty = incidents.blocked_cgroup(node, dead.base)
    if kind == "unmapped":
        node.run(
            "mkdir -p /srv/odd; cp /bin/sleep /srv/odd/condor_starter\n"
            "systemd-run -q --unit=odd /srv/odd/condor_starter 900"
        )
    else:
        node.run(
            "mkdir -p /srv/odd; cp /bin/dash /srv/odd/condor_startd\n"
            "systemd-run -q --unit=odd /srv/odd/condor_startd -c 'sleep 900; :'"
        )
    node.wait_until("pgrep -f '^(sleep|/srv/odd/condor_starter) 900'")
    try:
        for name in ("orphans", "cgroups"):
            result = engine.repair(node, name)
            assert (result["status"], result["changed"], result["unknowns"][0]["part"]) == (
                "unknown",
                False,
                "starters",
            )
        part = engine.audit(node)
    finally:
        node.run("systemctl stop odd")
    assert (part["status"], findings(part, "orphan-process", "stale-cgroup")) == ("unknown", [])
    assert node.is_running(daemon_of(dead))
    assert node.succeeds(f"test -d /sys/fs/cgroup{empty}")


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("orphan_repair", {"min_age": -1}, "min_age must be 0 or more"),
        ("orphan_repair", {"exempt_units": ["cron"]}, "not a unit's full name"),
        ("audit_info", {"job_accounts": ["9-1"]}, "job_accounts: the uid range 9-1 runs backwards"),
        ("audit_info", {"timeout": 0}, "timeout must be more than 0"),
    ],
)
def test_wrong_arguments_are_named(shared_node, name, options, says):
    result = playbooks.module(shared_node, name, options)
    assert result["failed"]
    assert says in result["msg"]


@pytest.mark.parametrize("silence", ["pkill -STOP -x condor_startd", "condor_off -fast -daemon startd"])
def test_orphans_are_ended_without_the_startd(own_node, silence):
    node = own_node()
    dead = incidents.orphan(node)
    node.run(silence)
    node.wait_until("! pgrep -x condor_startd -r R,S")
    assert playbooks.module(node, "orphan_repair", {"min_age": 0, "timeout": 15})["survivors"] == []
    assert not node.is_running(daemon_of(dead))
