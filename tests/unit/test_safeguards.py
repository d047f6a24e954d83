"""Mistyped variables and exemptions, as the controller judges them."""

import errno
import re

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.exemptions import PoolExemptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.playbooks import PLAYBOOKS, REPAIR, REVERT
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.checks import check_values, complaint_about
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.declared import VARIABLES
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.names import check_names, near_misses
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.tags import check_skipped
from ansible_collections.roost.htcondor.plugins.plugin_utils._report import room
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.tally import Tally

from lab.host import CHECKOUT


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("roost_exempt_acounts", "roost_exempt_accounts"),
        ("roost_exempt_account", "roost_exempt_accounts"),
        ("rost_exempt_accounts", "roost_exempt_accounts"),
        ("ROOST_EXEMPT_ACCOUNTS", "roost_exempt_accounts"),
        ("roost_exempt_users", "roost_exempt_accounts"),
        ("roost_accounts_exempt", "roost_exempt_accounts"),
        ("roost_repair_min_age", "roost_min_age"),
        ("roost_minage", "roost_min_age"),
        ("roost_max_jobs", "roost_repair_max_jobs"),
        ("roost_renderonly", "roost_render_only"),
        ("roost_exclude_accounts", "roost_exempt_accounts"),
        ("roost_repair_skip_users", "roost_exempt_accounts"),
        ("roost_protected_services", "roost_exempt_units"),
        ("roost_ignore_cgroup_paths", "roost_exempt_cgroups"),
        ("roost_exempt", "roost_exempt_accounts, roost_exempt_units or roost_exempt_cgroups"),
        ("roost_whitelist", "roost_exempt_accounts, roost_exempt_units or roost_exempt_cgroups"),
        ("roost_dry_run", "the option --check"),
        ("roost_exclude_hosts", "the option --limit"),
        ("roost_reviewed_report", "roost_repair_reviewed_report"),
    ],
)
def test_a_near_miss_is_given_the_right_word(typed, meant):
    assert near_misses([typed, "inventory_hostname"]) == {typed: meant}


def test_a_sites_own_variables_and_the_playbooks_own_are_left_alone():
    code = "".join(path.read_text() for path in CHECKOUT.glob("[pr][lo]*s/**/*.yml"))
    internal = set(re.findall(r"\broost_[a-z]\w+", code)) - VARIABLES.keys()
    assert "roost_look" in internal
    assert near_misses([*internal, "roost_site", "roost_exempt_accounts_gpu", "roost_min_age2", "exempt"]) == {}
    assert near_misses(["roost_exempt_users", "roost_exempt_accounts"]) == {}


def test_a_near_miss_on_any_host_stops_the_play():
    with pytest.raises(Exception, match=r"roost_min_ag \(did you mean roost_min_age"):
        check_names([{}, {"roost_min_ag": 5}])


def test_other_names_are_told_unless_something_reads_them():
    feeds = {
        "roost_exclude": ["a"],
        "roost_gpu_users": [],
        "roost_exempt_accounts": "{{ roost_exclude + roost_gpu_users }}",
    }
    assert check_names([{**feeds, "roost_look": {}, "roost_rack": 1, "rack": 1}]) == ["roost_rack"]


@pytest.mark.parametrize("empty", ["", " ", None])
@pytest.mark.parametrize(
    ("playbook", "name"),
    [
        *(("repair", name) for name in ("repair_reviewed_report", "min_age", "repair_pool_max_jobs", "exempt_units")),
        *(("rollout", f"rollout_{name}") for name in ("max_closed", "canary", "soak_required", "close_command")),
        ("revert", "revert_roles"),
        ("harden", "render_only"),
        ("harden", "exempt_accounts"),
        ("explain", "hosts"),
    ],
)
def test_an_empty_safeguard_is_an_error(playbook, name, empty):
    assert complaint_about(PLAYBOOKS[playbook], f"roost_{name}", empty).startswith(f"roost_{name} is empty")


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("hosts", [], "is empty"),
        ("exempt_units", ["cron"], "'cron' is not a unit's full name"),
        ("exempt_cgroups", ["/a", ""], "has an empty entry"),
        ("exempt_cgroups", "[/a, /b]", "a list needs JSON"),
        ("exempt_accounts", {"bob": 1}, "is not a list"),
        ("min_age", "soon", "is not a length of time"),
        ("timeout", 0, "more than 0"),
        ("repair_max_jobs", -1, "0 or more"),
        ("repair_suspects", "flase", "is not true or false"),
    ],
)
def test_a_wrong_value_is_named(name, value, says):
    complaint = complaint_about(REPAIR, f"roost_{name}", value)
    assert (complaint.startswith(f"roost_{name}"), says in complaint) == (True, True)


@pytest.mark.parametrize(
    ("name", "value"),
    [("exempt_accounts", []), ("min_age", 0), ("repair_max_jobs", "0"), ("pool", ""), ("hosts", "a,b")],
)
def test_nothing_and_zero_can_be_meant(name, value):
    assert complaint_about(REPAIR, f"roost_{name}", value) is None


def test_a_wrong_value_on_any_host_stops_the_play():
    by_host = {"wn1": {}, "wn2": {"roost_min_age": ""}, "wn3": {"roost_min_age": ""}}
    with pytest.raises(Exception, match=r"roost_min_age is empty.*for wn\[2-3\]"):
        check_values(REPAIR, {"inventory_hostname": "wn1"}, by_host, Templar(DataLoader()))


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"roost_exempt_accounts": "alice", "_raw_params": "bob"}, "belong to no variable .*bob"),
        (
            {"roost_rollout_close_command": "close"},
            "set roost_rollout_open_command and roost_rollout_is_closed_command",
        ),
    ],
)
def test_half_of_a_safeguard_is_an_error(variables, says):
    with pytest.raises(Exception, match=says):
        check_values(REVERT, {"inventory_hostname": "wn", **variables}, {"wn": {}}, Templar(DataLoader()))


def test_a_tag_that_would_skip_nothing_is_an_error():
    check_skipped(REPAIR, ["orphans", "packages", "cgroup_v2"])
    with pytest.raises(Exception, match="did you mean orphans"):
        check_skipped(REPAIR, ["orphan"])


def pool_of(*seen, earlier=(), option="exempt_accounts"):
    pool = PoolExemptions(earlier)
    for number, (matches, meant) in enumerate(seen):
        pool.add(f"wn{number}", [{"option": option, "entry": "x", "matches": matches, "meant": meant, "stored": False}])
    return pool


def test_an_account_must_match_on_some_node_of_this_run_or_an_earlier_one():
    assert "'x' (did you mean 'y'?)" in pool_of((False, None), (False, "y")).refusal()
    assert pool_of((False, "y"), (True, None)).refusal() == ""
    assert pool_of((False, None), earlier=["x"]).refusal() == ""


def test_a_unit_is_named_if_it_matches_nowhere_and_stops_the_run_if_it_nearly_does_anywhere():
    nowhere = pool_of((False, None), option="exempt_units")
    assert (nowhere.refusal(), nowhere.idle()) == (
        "",
        ["in roost_exempt_units, 'x' matches no unit on any node of this run"],
    )
    assert pool_of((False, None), (True, None), option="exempt_units").idle() == []
    assert "matches no unit on wn1" in pool_of((True, None), (False, "y"), option="exempt_units").refusal()


@pytest.mark.parametrize("call", ["fsync", "link"])
def test_a_folder_that_cannot_take_the_report_is_noticed(tmp_path, monkeypatch, call):
    def refuse(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    room.check_room(tmp_path / "not/yet", 10)
    monkeypatch.setattr(room.os, call, refuse)
    with pytest.raises(Exception, match=r"roost_report_dir: .* Disk quota exceeded"):
        room.check_room(tmp_path, 10)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("playbook", ["audit", "harden", "repair", "revert", "progress"])
def test_an_option_that_a_module_refuses_fails_the_node_and_is_not_sudos_fault(playbook):
    refused = {"failed": True, "roost_error": "option", "msg": "exempt_units: 'sudo' is not a unit's full name"}
    part = host_part(playbook, {"roost_audit_result": refused, "roost_first_audit_result": refused})
    assert (part["status"], part["failures"]) == ("failed", [refused["msg"]])


def test_what_a_role_has_kept_is_in_the_summary():
    kept = {"role": "watch", "changed": False, "kept": ["repair = true"]}
    tally = Tally()
    for name in ("wn1", "wn2"):
        tally.add(name, host_part("harden", {"roost_watch_result": kept}))
    assert tally.topics["Kept from an earlier run"] == {"watch: repair = true": ["wn1", "wn2"]}
