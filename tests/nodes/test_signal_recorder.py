"""The recorder of signals on four kernels and layouts. The tests of a class share one slow machine, in their order."""

import json
import re

import pytest

from lab import condor, docker, engine, incidents, killings, lifecycle, memo, playbooks, remedies
from lab.killings import COMMON, HEALTHY, ON_CGROUP_V2, RECORD, SLOW, Killing, in_unit

pytestmark = pytest.mark.vm

SERVICE = "roost-signal-recorder"
FEW = {name: COMMON[name] for name in ("group-kill", "unit", "script-143", "fault", "removed", "threads", "memory")}
EPILOGUE = in_unit("epilogue", "pkill -9 -U bob")


def machine_with(name, image, **spec):
    with lifecycle.temporary(name, lifecycle.Spec(image, vm=True, **spec)) as node:
        yield node


def install(node):
    result = playbooks.module(node, "signal_recorder")
    assert (result["failed"], result.get("findings"), result.get("changed")) == (False, [], True), result


def assert_named(node, kinds):
    jobs = killings.carry_out(node, kinds)
    exits = killings.exits_by_job(node)
    wrong = {}
    for name, killing in kinds.items():
        died = exits.get(jobs[name], {"cause": None, "summary": "it is not listed"})
        if died["cause"] != killing.cause or not re.search(killing.says, died["summary"]):
            wrong[name] = (died["cause"], died["summary"])
    assert wrong == {}


def killed_by_another_job(node):
    victim = condor.start_job(node, user="bob")
    killer, _ = condor.submit(node, f"/bin/kill -9 {victim.pid}; exit 0", user="bob")
    killings.await_ends(node, [victim.id, killer])
    (died,) = engine.explain(node, job=victim.id)["exits"]
    assert (died["cause"], died["sender"]["job"]) == ("killed-by-another-job", killer)
    assert f"kill in job {killer} (bob" in died["summary"]


class TestOnLinux612:
    @pytest.fixture(scope="class")
    @classmethod
    def machine(cls):
        yield from machine_with("recorder", "trixie")

    def test_without_a_record_the_advice_names_the_role_and_incident_a(self, machine):
        payload = "unshare -Urpf sh -c 'touch inside; exec sleep 9000' &\nuntil test -e inside; do sleep 0.1; done"
        memo.keep("running", condor.start_job(machine, payload))
        job = incidents.payload_kills_pilot(machine)
        killings.await_ends(machine, [job])
        (died,) = engine.explain(machine, job=job)["exits"]
        assert re.search("roost_signal_recorder_enabled.* fits incident A", died["advice"])

    def test_it_covers_a_job_that_is_already_running(self, machine):
        memo.keep("files", memo.files_of(machine))
        assert playbooks.module(machine, "signal_recorder", None, "--check")["unproven"]
        assert memo.files_of(machine) == memo.recall("files")
        install(machine)
        assert not playbooks.module(machine, "signal_recorder")["changed"]
        job = memo.recall("running")
        machine.run(in_unit("early", f"kill -9 {job.pid}"))
        killings.await_ends(machine, [job.id])
        assert engine.explain(machine, job=job.id)["exits"][0]["sender"]["who"] == "kill in early.service"

    def test_incidents_a_and_b_among_good_jobs_and_the_remedy_for_a(self, machine):
        since = machine.run("sleep 2; date -Is")
        good = [condor.submit(machine, body)[0] for body in HEALTHY.values()]
        bystander = condor.start_job(machine)
        of_a = [incidents.payload_kills_pilot(machine) for _ in range(3)]
        of_b = [condor.await_start(machine, *job).id for job in [condor.submit(machine, user="bob") for _ in range(3)]]
        assert condor.start_job(machine, user="bob").finish() == 0
        machine.run(EPILOGUE)
        killings.await_ends(machine, [*good, *of_a, *of_b])
        assert bystander.finish() == 0

        run = playbooks.run("explain", "-l", machine.name, explain_since=since, status=None)
        part = run.host(machine)
        causes = {one["job"]: one["cause"] for one in part["exits"]}
        assert causes == dict.fromkeys(of_a, "process-group-kill") | dict.fromkeys(of_b, "killed-from-outside")
        assert [one["summary"] for one in part["patterns"]] == ["pkill in epilogue.service killed 3 jobs."]
        assert "3 jobs on 1 node were killed by pkill in epilogue.service" in run.output

        (remedy,) = (one["fix"] for one in part["killers"] if "own payload" in one["killer"])
        assert (remedy["playbooks"], remedy["variables"]) == (["harden"], {"roost_signal_fence_enabled": True})
        playbooks.run("harden", "-l", machine.name, "-t", "signal_fence", signal_fence_enabled=True)
        assert condor.outcome(machine, incidents.payload_kills_pilot(machine), "ExitCode") == ["0"]
        playbooks.module(machine, "role_revert", {"roles": ["signal_fence"]})

    def test_each_kind_of_death_has_its_sender(self, machine):
        assert_named(machine, COMMON | ON_CGROUP_V2 | SLOW)

    def test_a_hostile_name_is_kept_as_text_and_no_argument_is(self, machine):
        record = machine.run(f"cat {RECORD}")
        senders = [json.loads(line).get("sender") for line in record.split("\n")]
        assert '{{7*7}}<b>"\n\udcff\x1b' in [sender["name"] for sender in senders if sender]
        assert (record.isascii(), killings.SECRET in record, machine.run(f"stat -c %a {RECORD}")) == (
            True,
            False,
            "600",
        )

    def test_another_job_is_named(self, machine):
        killed_by_another_job(machine)

    def test_our_own_repair_is_named(self, machine):
        dead = incidents.orphan(machine)
        assert engine.repair(machine, "orphans")["changed"]
        (died,) = engine.explain(machine, job=dead.id)["exits"]
        assert re.search(r"killed its starter\..* Then python3 in a repair of roost.htcondor", died["summary"])

    def test_a_job_that_kills_100000_children_hides_no_other_killer(self, machine):
        killings.install_kill_children(machine)
        flood = condor.start_job(machine, f"({killings.KILL_CHILDREN} 100000 > took.new; mv took.new took) &")
        assert_named(machine, {"unit": COMMON["unit"]})
        assert not machine.succeeds(f"test -e {flood.folder}/took")
        machine.wait_until(f"test -e {flood.folder}/took", timeout=1800)
        machine.run(in_unit("late", f"kill -9 {flood.pid}"))
        killings.await_ends(machine, [flood.id])
        explained = engine.explain(machine, job=flood.id)
        assert explained["exits"][0]["sender"]["who"] == "kill in late.service"
        (dropped,) = re.findall(r"has dropped ([0-9,]+) deaths", " ".join(explained["notes"]))
        kept = machine.run(f"""grep -c '"event":"death".*"name":"kill_children"' {RECORD}""")
        assert int(dropped.replace(",", "")) + int(kept) == 100000

    def test_it_and_its_record_last_across_a_reboot(self, machine):
        before = killings.exits_by_job(machine)
        condor.reboot(machine)
        assert_named(machine, {"fault": COMMON["fault"]})
        after = killings.exits_by_job(machine)
        assert {job: after[job]["sender"] for job in before} == {job: one["sender"] for job, one in before.items()}

    def test_the_audit_sees_it_stopped_and_revert_removes_it(self, machine):
        machine.run(f"systemctl stop {SERVICE}")
        remedies.follow(machine, "signal-recorder-inactive")
        playbooks.module(machine, "role_revert")
        machine.wait_until("! bpftool prog show name roost_sent")
        changed = memo.files_of(machine) ^ memo.recall("files")
        assert [line for line in changed if "/var/lib/roost" not in line] == []


class TestOnHTCondor25WithDocker:
    @pytest.fixture(scope="class")
    @classmethod
    def machine(cls):
        yield from machine_with("recorder25", "forky-docker")

    def test_deaths_in_jobs_of_the_vanilla_universe(self, machine):
        install(machine)
        assert_named(machine, FEW)

    def test_senders_and_victims_in_docker(self, machine):
        own = docker.queue(machine, "sleep 900 & kill -9 $!; wait $!")
        stopped = docker.start_job(machine)
        machine.run(in_unit("sweeper", f"kill -9 {stopped.container.pid}"))
        killings.await_ends(machine, [own, stopped.id])
        exits = killings.exits_by_job(machine)
        assert (exits[own]["cause"], exits[own]["sender"]["who"]) == ("killed-by-itself", "sh in the job itself")
        assert exits[stopped.id]["sender"]["who"] == "kill in sweeper.service"
        act = f"docker run --rm --network=none --pid=host --name=janitor {docker.IMAGE} /bin/kill -9 PID"
        assert_named(machine, {"container": Killing("killed-from-outside", "kill in the container janitor", act=act)})

    def test_it_sees_through_pid_namespaces(self, machine):
        machine.write("/etc/condor/config.d/50-site", "USE_PID_NAMESPACES = true\n")
        machine.run("condor_reconfig")
        inside = condor.start_job(machine)
        assert (inside.pid, inside.finish()) == (2, 0)
        assert_named(machine, {name: FEW[name] for name in ("group-kill", "unit", "script-143", "fault", "removed")})


class TestOnTheEL9LikeNode:
    """Linux 6.1, Python 3.9, SELinux, and a bpftool that cannot attach."""

    @pytest.fixture(scope="class", params=["v2", "v1"])
    @classmethod
    def machine(cls, request):
        yield from machine_with(f"recorder-{request.param}", "el9", cgroup_v1=request.param == "v1")

    def test_deaths_have_their_senders_and_nothing_is_denied(self, machine):
        assert machine.run("getenforce") == "Enforcing"
        install(machine)
        assert_named(machine, FEW)
        killed_by_another_job(machine)
        denials = machine.run("grep -a 'avc: *denied' /var/log/audit/audit.log || true").splitlines()
        assert [line for line in denials if "roost" in line or "bpf" in line] == []
