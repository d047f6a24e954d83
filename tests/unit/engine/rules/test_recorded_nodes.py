"""The rules on recorded nodes, and on states constructed from them that the lab cannot produce."""

import pytest
from _engine.audit.run import judge
from _engine.model.holds import Hold
from _engine.model.node import Managed, OptionalRoles, SignalAudit, Unknown
from _engine.rules.catalog import RULES

from recordings import altered, recorded

EVERYWHERE = {"pid-namespaces-off", "remove-ipc-on", "cron-open", "at-open", "linger-open"}
ON_23 = {"orphan-process", "stale-cgroup", "version-has-known-bugs"}


def summaries(facts, rule):
    return [finding["summary"] for finding in judge(facts)["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize(
    ("name", "further"),
    [("23.9.6-v2", ON_23), ("23.9.6-v1", {*ON_23, "cgroup-v1", "controller-disabled"}), ("25.14.1-all-daemons", set())],
)
def test_recorded_nodes_fire_these_rules_and_no_other(name, further):
    part = judge(recorded(name))
    assert {finding["rule"] for finding in part["findings"]} == EVERYWHERE | further
    assert [(job["id"], job["pid_count"], job["memory_limit_bytes"]) for job in part["jobs"]] == [("1.0", 2, 128 << 20)]
    assert (part["status"], part["rules_evaluated"]) == ("findings" if further else "clean", len(RULES))


@pytest.mark.parametrize("part", ["config", "unit", "boot", "logins", "managed", "optional_roles"])
def test_an_unreadable_part_is_unknown_and_the_rest_is_reported(part):
    facts = altered(recorded("23.9.6-v2"), **{part: None}, unknowns=(Unknown(part, "why"),))
    assert judge(facts)["status"] == "unknown"
    assert len(summaries(facts, "orphan-process")) == 1


def test_constructed_el8_whose_systemd_lacks_properties():
    facts = recorded("23.9.6-v1")
    loaded = {name: value for name, value in facts.unit.loaded.items() if name not in ("OOMPolicy", "DelegateSubgroup")}
    old = altered(facts, unit=facts.unit._replace(loaded={**loaded, "Delegate": "no"}))
    assert (len(summaries(old, "delegation-off")), summaries(old, "oom-policy-stops-service")) == (1, [])


@pytest.mark.parametrize(
    ("version", "settings", "rule", "fires"),
    [
        ("10.4.3", {"CGROUP_MEMORY_LIMIT_POLICY": "soft"}, "memory-unenforced", False),
        ("10.5.0", {"CGROUP_MEMORY_LIMIT_POLICY": "soft"}, "memory-unenforced", True),
        ("23.0.16", {"USE_PID_NAMESPACES": "true"}, "pid-namespaces-broken", False),
        ("23.0.0", {"USE_PID_NAMESPACES": "true"}, "pid-namespaces-broken", True),
        ("23.0.8", {"BASE_CGROUP": "/htcondor"}, "base-cgroup-wrong", True),
        ("23.0.18", {"CGROUP_USE_PEAK_MEMORY": "true"}, "setting-ignored", True),
        ("23.0.19", {"CGROUP_USE_PEAK_MEMORY": "true"}, "setting-ignored", False),
        ("24.0.23", {"X_HOOK_UPDATE_JOB_INFO": "/bin/true"}, "job-hook-unsafe", True),
        ("24.0.8", {"BASE_CGROUP": "/htcondor"}, "base-cgroup-wrong", True),
        ("24.0.8", {"CGROUP_ALL_DAEMONS": "true"}, "setting-ignored", True),
        ("9.0.17", {}, "version-has-known-bugs", True),
    ],
)
def test_constructed_versions(version, settings, rule, fires):
    assert (
        bool(summaries(altered(recorded("23.9.6-v2"), settings={"CONDOR_VERSION": version, **settings}), rule)) == fires
    )


def test_constructed_next_boots_rollouts_and_audit_rules():
    facts = recorded("23.9.6-v2")
    back = facts.boot._replace(next_arguments=("systemd.unified_cgroup_hierarchy=0",))
    assert summaries(altered(facts, boot=back), "next-boot-differs") == []  # Its systemd wants a second argument.
    back = back._replace(next_arguments=(*back.next_arguments, "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"))
    assert "the next will have cgroup v1" in summaries(altered(facts, boot=back), "next-boot-differs")[0]
    disabled = facts.boot._replace(arguments=("cgroup_disable=memory,rdma",))
    assert summaries(altered(facts, boot=disabled), "controller-disabled") == [
        "the kernel was booted with cgroup_disable=memory"
    ]
    halted = altered(facts, managed=Managed(halted="why", holds=(Hold("rollout", "a rollout", 0, "why"),)))
    assert len(summaries(halted, "rollout-halted")) == len(summaries(halted, "closed-for-rollout")) == 1
    exempt = altered(
        facts, optional_roles=OptionalRoles(signal_audit=SignalAudit(4, recording=True, tasks_exempt=True))
    )
    assert "never,task" in summaries(exempt, "signal-audit-inactive")[0]
