"""The remedies that no lab node can be taken through. tests/nodes/test_remedies.py follows the others."""

import re

import pytest
from _engine.audit.run import judge
from _engine.base.text import as_json
from _engine.model.policy import Policy
from _engine.model.remedies import NO_PLAYBOOK, by_hand, by_playbook, commands_of
from _engine.observe.boot import GRUB_CONFIG
from _engine.repair.plan import OrphanOptions
from _engine.repair.run import run_repair
from _engine.rules import unaudited
from _engine.rules.base import REPAIR
from _engine.rules.catalog import RULES
from _engine.system import clock

from fakes.docker import FakeDocker


def remedies(node, rule, policy=None):
    return [one["remedy"] for one in judge(node.facts(policy))["findings"] if one["rule"] == rule]


@pytest.mark.parametrize("version", ["9.0.17", "10.0.9", "23.0.19", "23.9.6", "24.0.8"])
def test_the_release_that_it_names_has_no_known_bug(fake_node, version):
    (remedy,) = remedies(fake_node(version), "version-has-known-bugs")
    assert remedies(fake_node(re.findall(r"to ([0-9.]+[0-9])", remedy)[-1]), "version-has-known-bugs") == []


def test_the_boot_entry_is_corrected(node):
    node.files.texts[GRUB_CONFIG] = "linux /vmlinuz cgroup_disable=memory"
    assert "correct the boot entry" in remedies(node, "next-boot-differs")[0]
    node.files.texts[GRUB_CONFIG] = "linux /vmlinuz"
    assert remedies(node, "next-boot-differs") == []


def test_the_repair_ends_the_container(node):
    FakeDocker(node).run(200, 60, starter=100)
    assert remedies(node, "leftover-container") == [REPAIR.text]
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


@pytest.mark.parametrize("rule", [*RULES, *unaudited.RULES], ids=lambda rule: rule.id)
def test_a_remedy_names_the_playbooks_that_it_runs_and_no_others(rule):
    named = re.findall(r"roost\.htcondor\.(\w+)", rule.remedy.text)
    assert named == list(rule.remedy.playbooks)
    assert (rule.remedy.by == "playbook") == bool(named)
    assert as_json(rule.remedy.as_fix()) == rule.remedy.as_fix()  # No part of it is taken for a secret.


def test_only_what_is_left_to_the_administrator_says_so(fake_node):
    findings = judge(fake_node("23.0.19").facts(None))["findings"]
    says_so = {(one["fix"]["by"], one["remedy"].endswith(NO_PLAYBOOK)) for one in findings}
    assert says_so == {("administrator", True), ("playbook", False)}


@pytest.mark.parametrize(
    ("value", "text", "switch"),
    [
        (True, "roost_x: true or roost_x=true", "roost_x=true"),
        ("hard", "roost_x: hard or roost_x=hard", "roost_x=hard"),
        ({"A": True}, 'roost_x: {"A": true} or roost_x={"A": true}', '{"roost_x": {"A": true}}'),
    ],
)
def test_text_and_command_are_rendered_from_one_value(value, text, switch):
    remedy = by_playbook("harden", "{playbook} with {setting} or {argument}", roost_x=value)
    assert remedy.text == f"roost.htcondor.harden with {text}"
    assert commands_of(remedy.as_fix()) == [["roost.htcondor.harden", "-e", switch]]


def test_words_make_no_command():
    remedy = REPAIR.then(by_hand("Or run roost.htcondor.revert with roost_x=true in {braces}."))
    assert commands_of(remedy.as_fix()) == [["roost.htcondor.repair"]]
