"""The remedies that no lab node can be taken through. tests/nodes/test_remedies.py follows the others."""

import re

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.observe.boot import GRUB_CONFIG
from _engine.repair.plan import OrphanOptions
from _engine.repair.run import run_repair
from _engine.rules.base import BY_HAND, REPAIR, with_who_can
from _engine.rules.catalog import RULES
from _engine.system import clock

from fakes.docker import FakeDocker


def remedies(node, rule, policy=None):
    return [one["remedy"] for one in judge(node.facts(policy))["findings"] if one["rule"] == rule]


@pytest.mark.parametrize("version", ["9.0.17", "10.0.9", "23.0.19", "23.9.6", "24.0.8"])
def test_the_release_that_it_names_has_no_known_bug(fake_node, version):
    (remedy,) = remedies(fake_node(version), "version-has-known-bugs")
    assert remedy.endswith(BY_HAND)
    assert remedies(fake_node(re.findall(r"to ([0-9.]+[0-9])", remedy)[-1]), "version-has-known-bugs") == []


def test_the_boot_entry_is_corrected(node):
    node.files.texts[GRUB_CONFIG] = "linux /vmlinuz cgroup_disable=memory"
    assert "correct the boot entry" in remedies(node, "next-boot-differs")[0]
    node.files.texts[GRUB_CONFIG] = "linux /vmlinuz"
    assert remedies(node, "next-boot-differs") == []


def test_the_repair_ends_the_container(node):
    FakeDocker(node).run(200, 60, starter=100)
    assert remedies(node, "leftover-container") == [REPAIR]
    run_repair(node.system, Policy(min_age=0), OrphanOptions(), check_mode=False)
    assert remedies(node, "leftover-container") == []


def test_the_job_accounts_are_listed(node):
    assert "roost_job_accounts" in remedies(node, "job-accounts-unknown")[0]
    assert remedies(node, "job-accounts-unknown", Policy.parse({"job_accounts": ["alice"]})) == []


def test_an_hour_passes_without_a_death_of_the_startd(node, monkeypatch):
    now = int(clock.now())
    node.configure("MASTER_LOG = /var/log/condor/MasterLog")
    node.files.texts["/var/log/condor/MasterLog"] = f"{now} The STARTD (pid 7) died due to signal 9\n" * 3
    node.end(11)
    assert "ends an hour after" in remedies(node, "startd-keeps-dying")[0]
    monkeypatch.setattr(clock, "now", lambda: now + 3601)
    assert remedies(node, "startd-keeps-dying") == []


def test_each_remedy_names_a_playbook_or_a_person():
    said = {rule.id: with_who_can(rule.remedy) for rule in RULES}
    assert [
        rule for rule, remedy in said.items() if not re.search(r"roost\.htcondor\.|administrator|Ask ", remedy)
    ] == []
    assert (said["unit-copied"].endswith(BY_HAND), said["delegation-off"].endswith(BY_HAND)) == (True, False)
