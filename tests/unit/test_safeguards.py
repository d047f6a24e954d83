"""Mistyped variables and exemptions, as the controller judges them."""

import json
import re

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils import _exemptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._variables import VARIABLES, check_names, near_misses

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
    ],
)
def test_a_near_miss_is_given_the_right_word(typed, meant):
    assert near_misses([typed, "inventory_hostname"]) == {typed: meant}


def test_a_sites_own_variables_and_the_playbooks_own_are_left_alone():
    code = "".join(path.read_text() for path in CHECKOUT.glob("[pr][lo]*s/**/*.yml"))
    internal = set(re.findall(r"\broost_[a-z]\w+", code)) - VARIABLES
    assert "roost_look" in internal
    assert near_misses([*internal, "roost_site", "roost_exempt_accounts_gpu", "roost_min_age2", "min_age"]) == {}
    assert near_misses(["roost_exempt_users", "roost_exempt_accounts"]) == {}


def test_the_names_are_those_of_the_docs():
    assert set(re.findall(r"^\| `(roost_\w+)`", (CHECKOUT / "docs/variables.md").read_text(), re.M)) == VARIABLES


def test_a_near_miss_on_any_host_stops_the_play():
    task_vars = {"ansible_play_hosts_all": ["a", "b"], "hostvars": {"a": {}, "b": {"roost_min_ag": 5}}}
    with pytest.raises(Exception, match=r"roost_min_ag \(did you mean roost_min_age"):
        check_names(task_vars)


def seen(matches, meant=None):
    return {"exemptions": [{"entry": "pool01", "matches": matches, "meant": meant}]}


def test_an_exemption_must_match_on_some_node_of_this_run_or_an_earlier_one(tmp_path):
    assert "'pool01' (did you mean 'pool001'?)" in _exemptions.refusal([seen(False), seen(False, "pool001")], tmp_path)
    assert _exemptions.refusal([seen(False), seen(True), {}], tmp_path) == ""
    (tmp_path / "report.json").write_text('{"hosts": {\n}, ' + json.dumps({"exemptions_seen": ["pool01"]})[1:] + "\n")
    assert _exemptions.refusal([seen(False)], tmp_path) == ""
