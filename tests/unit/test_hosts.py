"""From what a playbook's tasks have registered on a host, to its part of the report and the terminal's lines."""

import json
from pathlib import Path

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import WRONG_OPTION
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.playbooks import HARDEN
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.tally import Tally
from ansible_collections.roost.htcondor.plugins.plugin_utils._terminal.commands import Commands
from ansible_collections.roost.htcondor.plugins.plugin_utils._terminal.run import Run
from ansible_collections.roost.htcondor.plugins.plugin_utils._terminal.summary import summary

from tools.fleet import finding, host, repair_of
from tools.folder import as_text

FAILED = {"failed": True, "msg": "it broke"}
SKIPPED = {"skipped": True}


def look(part):
    return {"json": json.dumps(part)}


def role(name="watch", predicted=False, unproven=False, **more):
    return {"role": name, "predicted": predicted, "unproven": unproven, **more}


def pending(role, step, reason="the audit says so"):
    return {"role": role, "step": step, "reason": reason}


def sections(**hosts):
    tally = Tally()
    for name, part in hosts.items():
        tally.add(name, part)
    text = as_text(summary(Run(HARDEN, Commands(Path()), is_verbose=True), tally, []))
    blocks = [block.splitlines() for block in text.split("\n\n")]
    return {block[0]: [line.strip() for line in block[1:]] for block in blocks}


@pytest.mark.parametrize(
    ("playbook", "status"),
    [
        *[(changing, "findings") for changing in ("harden", "repair", "revert", "rollout")],
        *[(reading, "not_run") for reading in ("audit", "progress", "explain", "a site's own")],
    ],
)
def test_the_first_look_stands_in_where_a_changing_playbook_made_no_second(playbook, status):
    registered = {"roost_first_audit_result": look(host([finding("cgroup-v1")])), "roost_audit_result": SKIPPED}
    assert host_part(playbook, registered)["status"] == status


def test_the_latest_look_counts_even_if_it_failed():
    registered = {"roost_first_audit_result": look(host([])), "roost_audit_result": {"unreachable": True}}
    assert host_part("harden", registered)["status"] == "unreachable"


def test_what_roles_have_changed_is_told_under_its_heading():
    registered = {
        "roost_audit_result": look(host([finding("cgroup-v1")])),
        "roost_watch_result": role(changes=["a"], notes=["b"], findings=[finding("cgroup-v1"), finding("unit-copied")]),
        "roost_cgroup_v2_result": role("cgroup_v2", predicted=True, changes=["c"]),
        "roost_condor_settings_result": role("condor_settings", predicted=True, unproven=True, changes=["d"]),
    }
    part = host_part("harden", registered)
    told = sections(wn1=part, wn2=part)
    assert [one["rule"] for one in part["findings"]] == ["cgroup-v1", "unit-copied"]
    assert (told["Changed"], told["Notes"]) == (["wn[1-2]: a"], ["wn[1-2]: watch: b"])
    assert sorted(told["Would change"]) == ["wn[1-2]: c", "wn[1-2]: d (unproven)"]
    assert "changes" not in host_part("audit", registered)


def test_a_role_corrects_the_audits_pending_steps_except_in_a_rollout():
    audited = [pending("condor_settings", "reconfig"), pending("watch", "restart"), pending("cgroup_v2", "reboot")]
    own = pending("watch", "restart", "the role says so")
    registered = {
        "roost_audit_result": look({**host([]), "pending": audited}),
        "roost_watch_result": role(change_kinds=["reconfigure-startd"], pending_steps=[own]),
    }
    part = host_part("harden", registered)
    assert (part["pending"], host_part("rollout", registered)["pending"]) == ([audited[2], own], audited)
    advice = sections(wn=part)["pending   reboot on wn: the audit says so"]
    assert "pending   restart on wn: the role says so" in advice


def test_a_roles_own_failure_replaces_the_rescued_one():
    registered = {"roost_watch_result": FAILED, "roost_failure": {**FAILED, "msg": "rescued"}}
    assert sections(wn=host_part("harden", registered))["Failed"] == ["wn: it broke"]
    assert host_part("revert", registered)["failures"] == ["rescued"]


def test_a_role_that_tags_name_and_that_is_off_is_noted():
    options = {"roost_options": {"named": ["watch", "cgroup_v2"]}, "roost_audit_result": look(host([]))}
    (note,) = host_part("harden", {**options, "roost_look": {"enabled": ["watch"]}})["notes"]
    assert "set roost_cgroup_v2_enabled: true" in note
    assert host_part("harden", {**options, "roost_look": FAILED})["notes"] == []


def test_repairs_are_told_from_the_act_or_else_from_the_plan():
    orphan = {**finding("orphan-process"), "summary": "orphan"}
    planned = {"repairs": [repair_of(orphan, "planned")], "spared": [{"summary": "young", "reason": "its age"}]}
    unknown = {"part": "cgroups", "reason": "blocked"}
    acted = {
        "repairs": [repair_of(orphan)],
        "survivors": [{"summary": "stuck", "reason": "state D"}],
        "unknowns": [unknown],
        "refusal": "too many",
    }
    registered = {"roost_audit_result": look({**host([]), "unknowns": [unknown]}), "roost_orphan_plan": planned}
    told = sections(wn=host_part("repair", {**registered, "roost_orphan_result": SKIPPED}))
    assert (told["Would repair"], told["Left alone"]) == (["wn: end orphan"], ["wn: young: its age"])
    part = host_part("repair", {**registered, "roost_orphan_result": acted})
    told = sections(wn=part)
    assert (told["Repaired"], told["Would not go"]) == (["wn: end orphan"], ["wn: stuck: state D"])
    assert (part["unknowns"], part["notes"], "Would repair" in told) == ([unknown], ["too many"], False)


@pytest.mark.parametrize(
    ("registered", "status"),
    [
        ({"roost_cgroup_result": FAILED}, "failed"),
        ({"roost_orphan_plan": FAILED}, "failed"),
        ({"roost_orphan_plan": {"unreachable": True}}, "not_run"),
        ({"roost_orphan_plan": {**FAILED, "msg": "sudo: a password is required"}}, "not_run"),
    ],
)
def test_a_repair_fails_unless_no_module_could_run(registered, status):
    assert host_part("repair", registered)["status"] == status


def test_what_a_rollout_did_and_waits_for_is_told():
    history = {"steps": ["closed"], "waiting": "2 jobs", "notes": ["no real job"]}
    registered = {"roost_audit_result": look(host([]))}
    told = sections(wn=host_part("rollout", registered, history))
    assert (told["Rollout"], told["Notes"]) == (["wn: closed", "wn: 2 jobs"], ["wn: no real job"])
    assert host_part("rollout", registered, {**history, "failure": "halted"})["failures"] == ["halted"]


def test_a_node_that_the_schedds_rule_out_is_skipped():
    registered = {"roost_pool_history": {"nodes": ["other"]}, "roost_explain_result": SKIPPED}
    assert host_part("explain", registered)["status"] == "skipped"


def test_a_long_topic_shows_the_commonest_lines_and_counts_the_rest():
    hosts = {f"wn{number}": {**host([]), "notes": [f"note {number}"]} for number in range(15)}
    notes = sections(**hosts, wn99={**host([]), "notes": ["note 14"]})["Notes"]
    assert (notes[0], notes[-1], len(notes)) == ("wn[14,99]: note 14", "and 3 more in the report", 13)


@pytest.mark.parametrize(
    ("playbook", "name"),
    [("audit", "roost_audit_result"), ("harden", "roost_first_audit_result"), ("explain", "roost_explain_result")],
)
def test_a_look_that_refuses_an_option_fails_the_host(playbook, name):
    part = host_part(playbook, {name: {**FAILED, "roost_error": WRONG_OPTION}})
    assert (part["status"], part["failures"]) == ("failed", ["it broke"])
    assert host_part(playbook, {name: FAILED})["status"] == "unknown"
