"""What the modules add to the engine."""

import json
import subprocess
import sys

import pytest
from _engine.base.stored import WATCH
from _engine.model.policy import Policy
from _engine.watch.options import WatchOptions
from ansible_collections.roost.htcondor.plugins.module_utils import _policy, _repairs

PARAMS = {"timeout": 60, "exemptions_checked": False}


def refusal(tmp_path, module, **arguments):
    """Each of these ends before the module looks at the machine."""
    (tmp_path / "arguments").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {**arguments, "_ansible_no_log": True}}))
    argv = [
        sys.executable,
        "-m",
        f"ansible_collections.roost.htcondor.plugins.modules.{module}",
        tmp_path / "arguments",
    ]
    return json.loads(subprocess.run(argv, capture_output=True, text=True, check=False).stdout)


@pytest.mark.parametrize("empty", ["", None])
@pytest.mark.parametrize("name", ["only_keys", "exempt_accounts", "min_age"])
def test_an_empty_safeguard_is_a_wrong_option(tmp_path, name, empty):
    result = refusal(tmp_path, "orphan_repair", timeout=0, **{name: empty})
    assert (result["roost_error"], result["msg"].startswith(f"{name} is empty")) == ("option", True)


def test_so_is_one_that_ansible_refuses(tmp_path):
    assert refusal(tmp_path, "audit_info", exempt="bob")["roost_error"] == "option"


def test_the_exemptions_on_the_node_bind_and_a_damaged_file_stops_only_the_repair(node):
    node.files.texts[WATCH] = WatchOptions(Policy.parse({"exempt_accounts": ["bob"]})).to_text()
    assert _policy.binding_policy({"exempt_accounts": ["alice"]}, node.system).exempt_accounts.entries == (
        "alice",
        "bob",
    )
    node.files.texts[WATCH] = "{"
    assert _policy.policy_for_audit({}, node.system) == Policy()
    with pytest.raises(Exception, match="is damaged"):
        _policy.binding_policy({}, node.system)


@pytest.mark.parametrize("outcome", ["survived", "failed"])
def test_a_repair_that_was_tried_and_not_made_fails_the_module(node, monkeypatch, outcome):
    tried = {"action": "return", "summary": "1 process", "outcome": outcome}
    done = {"repairs": [tried], "survivors": [{**tried, "reason": "It is busy."}]}
    monkeypatch.setattr(_repairs, "system_for", lambda _: node.system)
    monkeypatch.setattr(_repairs, "run_repair", lambda *_: done)
    with pytest.raises(Exception, match="could not return 1 process: It is busy") as failure:
        _repairs.repair(PARAMS, None, False)
    assert failure.value.result["repairs"] == [tried]
