"""Sick nodes that are not clean, and sound ones that raise no alarm."""

import pytest
from _engine.audit.run import judge
from _engine.harden.gates.restart import obstacle
from _engine.model.node import UNIFIED, Program
from _engine.rules.catalog import RULES
from _engine.rules.processes import escaped_processes
from _engine.system.deadline import Output

from constructed import LEAF, SERVICE, STARTD, tree_of
from fakes.tools import DROP_INS
from recordings import altered, recorded

LOG = "/var/log/condor/StarterLog.slot1_1"


def found(facts, rule):
    return [one for one in judge(facts)["findings"] if one["rule"] == rule]


def test_on_a_sound_node_each_rule_that_warns_is_silent(node):
    node.start_job()
    part = judge(node.facts())
    assert part["rules_evaluated"] == len(RULES)
    assert {one["rule"] for one in part["findings"]} == {"pid-namespaces-off", "remove-ipc-on", "cron-open", "at-open"}


@pytest.mark.parametrize(
    ("loaded", "rule", "says"),
    [
        ("TimeoutStopUSec=5s", "stop-cuts-shutdown-short", "TimeoutStopSec=5s"),
        ("TimeoutStopUSec=500ms", "stop-cuts-shutdown-short", "at least 90 s"),
        ("TimeoutStopUSec=2min 30s\nKillSignal=15", "stop-cuts-shutdown-short", "graceful shutdown"),
        ("TimeoutStopUSec=2min 30s\nKillSignal=3", "stop-cuts-shutdown-short", None),
        ("TimeoutStopUSec=infinity\nKillSignal=15", "stop-cuts-shutdown-short", None),
        ("KillSignal=9", "stop-cuts-shutdown-short", "no orderly shutdown"),
        ("RestartKillSignal=9", "stop-cuts-shutdown-short", "no orderly shutdown"),
        ("ExecStop=/usr/sbin/condor_off -peaceful -master", "stop-cuts-shutdown-short", "does not wait"),
        ("ProtectControlGroups=yes", "unit-costs-jobs", "no cgroups"),
        ("RuntimeMaxUSec=1w", "unit-costs-jobs", "ends all jobs"),
        ("WatchdogUSec=30s", "unit-costs-jobs", "stall"),
        ("MemoryMax=2147483648", "unit-costs-jobs", "less than the 4096 MiB"),
        ("WatchdogUSec=20min\nLimitCPU=infinity\nMemoryMax=8G\nProtectControlGroups=no", "unit-costs-jobs", None),
    ],
)
def test_how_the_service_is_stopped_and_confined(node, loaded, rule, says):
    node.configure("MEMORY = 4096")
    node.files.texts[f"{DROP_INS}/site.conf"] = f"[Service]\n{loaded}\n"
    node.systemd.reload()
    assert [says in one["summary"] for one in found(node.facts(), rule)] == ([True] if says else [])


def test_a_startd_that_is_down_keeps_dying_or_refuses(node):
    node.configure("MASTER_LOG = /log")
    node.files.texts["/log"] = "".join(
        f"2000000000 The STARTD (pid 9) {how}\n"
        for how in ("exited with status 0", *["exited with status 4"] * 2, "died due to signal 11")
    )
    node.deadline.tools["condor_status"] = lambda *_: Output(1, "", "DENIED")
    assert "DENIED" in found(node.facts(), "startd-unresponsive")[0]["summary"]
    node.end(STARTD)
    assert found(node.facts(), "startd-down")[0]["summary"] == "no startd is running: it died due to signal 11"
    assert found(node.facts(), "startd-keeps-dying")[0]["evidence"] == {"count": 3}
    node.systemd.active.remove("condor.service")
    assert found(node.facts(), "service-down")[0]["severity"] == "critical"


@pytest.mark.parametrize(("age", "findings"), [(5, 0), (600, 1)])
def test_a_startd_without_an_address_gets_a_minute_to_start(node, age, findings):
    node.files.remove("/var/log/condor/.startd_address")
    facts = node.facts()
    census = facts.node.census
    uptime = census.uptime - census.age(census.processes[STARTD]) + age
    assert len(found(altered(facts, census=census._replace(uptime=uptime)), "startd-unresponsive")) == findings


@pytest.mark.parametrize(
    ("version", "base", "severity"),
    [("25.14.1", "/htcondor", "warning"), ("23.0.8", "/htcondor", "critical"), ("25.14.1", "", "critical")],
)
def test_a_wrong_base_cgroup_is_critical_unless_jobs_still_get_cgroups(fake_node, version, base, severity):
    node = fake_node(version)
    node.configure(f"BASE_CGROUP = {base}")
    assert [one["severity"] for one in found(node.facts(), "base-cgroup-wrong")] == [severity]


def test_one_account_for_a_partitionable_slot(node):
    node.configure("SLOT1_USER = bob\nDEDICATED_EXECUTE_ACCOUNT_REGEXP = nobody")
    assert found(node.facts(), "slot-user-unused") + found(node.facts(), "shared-account-dedicated") == []
    node.condor.slot = {"PartitionableSlot": True, "TotalSlotCpus": 2}
    assert len(found(node.facts(), "slot-user-unused") + found(node.facts(), "shared-account-dedicated")) == 2


@pytest.mark.parametrize(
    ("exe", "folder", "is_known"),
    [
        ("lvm", "/usr/sbin", 1),
        ("condor_history", "/usr/bin", 1),
        ("podman", "/usr/bin", 1),
        ("lvm", "/srv", 0),
        ("sh", "/bin", 0),
    ],
)
def test_the_startds_own_helpers_raise_no_doubt_unless_they_hold_a_job(node, exe, folder, is_known):
    facts = node.facts()
    helper = Program(node.add(300, STARTD, 60, uid=0), exe, {UNIFIED: LEAF}, folder=folder)

    def unknowns():
        census = node.node().census._replace(programs=(*facts.node.census.programs, helper))
        return altered(facts, census=census).unknowns

    assert bool(unknowns()) != is_known
    node.add(301, 300, 61, tree_of("slot1_1"))
    assert unknowns()


@pytest.mark.parametrize(
    ("docker", "command", "is_known"),
    [
        ("sudo /usr/bin/docker", "sudo /usr/bin/docker images", True),
        ("sudo docker", "sudo docker images", True),
        ("/srv/docker.py", "python3 /srv/docker.py images", True),
        ("/srv/docker.sh", "bash -e /srv/docker.sh images", True),
        ("/srv/docker.sh", "bash /srv/starter.sh -f -a slot1_1", False),
    ],
)
def test_what_the_site_has_set_as_docker_is_no_starter(node, docker, command, is_known):
    node.configure(f"DOCKER = {docker}")
    exe, *arguments = command.split()
    node.program(300, STARTD, 60, exe, arguments)
    assert bool(node.facts().unknowns) != is_known
    node.add(301, 300, 61, tree_of("slot1_1"))
    assert node.facts().unknowns


def test_backfill_is_a_starter_without_a_slot(node):
    node.program(300, STARTD, 60, "condor_starter", ("-f", "-append", "boinc", "-job-keyword", "boinc"))
    node.add(301, 300, 61)
    node.add(200, 1, 40, tree_of("slot1_2"))
    facts = node.facts()
    assert (facts.unknowns, found(facts, "orphan-process")[0]["pids"]) == ((), [200])
    assert "runs backfill" in obstacle(facts)


def test_in_htcondors_own_container_only_a_further_namespace_counts(node):
    node.start_job()
    node.processes[102] = node.add(102, 101, 160, tree_of("slot1_1"), namespace_depth=1)._replace(group=101)
    assert found(node.facts(), "process-group-spans-namespaces")[0]["pids"] == [102]
    node.files.texts[LOG] = "1772366400 Starting a VANILLA universe job with ID: 7.0\n"
    node.files.texts[LOG] += "1772366400 Running job via singularity.\n"
    assert found(node.facts(), "process-group-spans-namespaces") == []
    node.processes[103] = node.add(103, 102, 161, tree_of("slot1_1"), namespace_depth=2)._replace(group=101)
    assert found(node.facts(), "process-group-spans-namespaces")[0]["pids"] == [103]


def test_on_v1_each_hierarchy_is_judged():
    facts = recorded("23.9.6-v1")
    census, (job,) = facts.node.census, facts.jobs
    placement = {**census.placement, "cpu": {**census.placement["cpu"], job.root.pid: "/"}}
    moved = altered(facts, census=census._replace(placement=placement))
    assert (escaped_processes(facts, job), escaped_processes(moved, moved.jobs[0])) == ([], [job.root])


@pytest.mark.parametrize(
    ("version", "settings", "tickets"),
    [
        ("23.0.28", {}, [2890, 2893, 2944, 3072, 3186, 3658]),
        ("24.4.0", {}, [2890, 2893, 2944, 2946, 3016, 3072, 3186, 3658]),
        ("24.4.0", {"STARTD_LEFTOVER_PROCS_BREAK_SLOTS": "false"}, [2890, 2893, 2944, 3016, 3072, 3186, 3658]),
        ("25.0.11", {}, []),
    ],
)
def test_the_tickets_of_a_release(version, settings, tickets):
    facts = altered(recorded("23.9.6-v2"), settings={"CONDOR_VERSION": version, **settings})
    named = [ticket for one in found(facts, "version-has-known-bugs") for ticket in one["evidence"]["tickets"]]
    assert named == [f"HTCONDOR-{ticket}" for ticket in tickets]


@pytest.mark.parametrize(
    ("version", "mode", "at_root", "severity"),
    [("23.0.16", "v2", 0, "critical"), ("23.0.8", "v2", 0, "warning"), ("23.0.16", "v1", 1, "critical")],
)
def test_an_exit_hook_is_critical_where_it_has_victims(version, mode, at_root, severity):
    facts = recorded(f"23.9.6-{mode}")
    census, hierarchy = facts.node.census, UNIFIED if mode == "v2" else "memory"
    placement = {**census.placement, hierarchy: {1: "/" if at_root else "/init.scope"}}
    settings = {"CONDOR_VERSION": version, "X_HOOK_JOB_EXIT": "/bin/true"}
    facts = altered(facts, settings=settings, census=census._replace(placement=placement))
    assert [one["severity"] for one in found(facts, "job-hook-unsafe")] == [severity]


@pytest.mark.parametrize(("limit", "is_blamed"), [("100", True), ("4194303", False), ("max", False)])
def test_a_failed_fork_is_not_blamed_on_a_limit_that_has_been_lifted(node, limit, is_blamed):
    node.start_job()
    for path, files in ((SERVICE, {"pids.max": limit}), (tree_of("slot1_1"), {"pids.events": "max 2"})):
        node.cgroups[path] = node.cgroups[path]._replace(files={**node.cgroups[path].files, **files})
    assert [one["cgroup"] for one in found(node.facts(), "pids-limit-hit")] == [SERVICE] * is_blamed
