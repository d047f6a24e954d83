"""Nodes that were recorded with the real daemons of HTCondor 23.0.8 and 24.0.23."""

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.repair.plan import CgroupOptions, OrphanOptions, plan_cgroups, plan_orphans
from _engine.rules.base import SHUT_OUT

from recordings import altered, recorded

SLOT = "/htcondor/condor_var_lib_condor_execute_slot1_1@vm"
LEAKED = [130, 168, 208, 246, 284, 324]
AT_ONCE = Policy(min_age=0)


def found(facts, rule):
    return [one for one in judge(facts)["findings"] if one["rule"] == rule]


def pids(facts, rule):
    return sorted(pid for one in found(facts, rule) for pid in one["pids"])


def planned(facts):
    """The pids to end, and the trees to remove and to unblock."""
    cgroups = plan_cgroups(facts, CgroupOptions(return_jobs=True))
    assert cgroups.return_jobs == []
    ended = [process.pid for strays in plan_orphans(facts, OrphanOptions()).end for process in strays.processes]
    return ended, [tree.path for tree in cgroups.remove], [tree.path for tree, _ in cgroups.unblock]


def test_incident_d_on_an_idle_slot():
    facts = recorded("23.0.8-blocked-idle", AT_ONCE)
    (blocked,) = found(facts, "cgroup-blocked")
    assert (blocked["cgroup"], blocked["severity"], planned(facts)) == (SLOT, "critical", ([], [SLOT], []))
    assert "23.0.16 (ends this fault) or to 25.0." in blocked["remedy"]


def test_incident_d_while_the_slots_next_job_runs():
    facts = recorded("23.0.8-blocked-busy", AT_ONCE)
    (blocked,) = found(facts, "cgroup-blocked")
    assert blocked["summary"].endswith("has cpu, io, memory, pids, and job 15.0 runs outside it")
    assert (blocked["remedy"].startswith("Run roost.htcondor.repair,"), planned(facts)) == (True, ([], [], [SLOT]))
    for rule in ("job-outside-cgroup", "memory-unenforced"):
        assert [one["remedy"] for one in found(facts, rule)] == [SHUT_OUT.text]
    (job,) = judge(facts)["jobs"]
    assert (job["root_pid"], job["cgroup"], job["memory_limit_bytes"]) == (3071, None, None)


def test_a_cgroup_without_a_child_is_not_blocked():
    facts = recorded("23.0.8-not-blocked", AT_ONCE)
    assert (found(facts, "cgroup-blocked"), planned(facts)) == ([], ([], [SLOT], []))


def test_daemons_that_ended_jobs_have_left_in_the_service():
    facts = recorded("23.0.8-leaked-daemons", AT_ONCE)
    assert (pids(facts, "orphan-process"), planned(facts)) == (LEAKED, (LEAKED, [], []))
    assert found(facts, "job-accounts-unknown") == []


def test_without_a_history_they_are_suspects_and_it_says_why():
    facts = altered(recorded("23.0.8-leaked-daemons", AT_ONCE), past_job_accounts=())
    assert (pids(facts, "suspect-process"), planned(facts)) == (LEAKED, ([], [], []))
    assert len(found(facts, "job-accounts-unknown")) == 1


@pytest.mark.parametrize(
    ("name", "jobs", "suspects"), [("23.0.8-busy", 6, LEAKED), ("24.0.23-busy", 6, []), ("24.0.23-during-ssh", 1, [])]
)
def test_healthy_nodes_have_nothing_to_repair(name, jobs, suspects):
    facts = recorded(name, Policy.parse({"min_age": 0, "job_only_accounts": ["alice"]}))
    part = judge(facts)
    assert (part["unknowns"], [bool(job["root_pid"] and job["cgroup"]) for job in part["jobs"]]) == ([], [True] * jobs)
    assert [found(facts, rule) for rule in ("orphan-process", "stale-cgroup", "cgroup-blocked")] == [[], [], []]
    assert (planned(facts), plan_orphans(facts, OrphanOptions(suspects=True)).end) == (([], [], []), [])
    assert pids(recorded(name), "suspect-process") == suspects
