import re
from pathlib import Path

import pytest
from _engine.audit.run import audit
from _engine.base.stored import COMMAND, VERSION
from _engine.harden.roles.catalog import ROLES
from _engine.model.edits import OwnFile
from _engine.model.policy import Policy


@pytest.mark.parametrize(
    ("start", "version", "is_outdated"),
    [
        ("#!/usr/bin/python3 -IS\nPK", "0.1.0", True),
        (f"#!/usr/bin/python3 -IS\n# roost {VERSION}\nPK", VERSION, False),
        ("#!/usr/bin/python3 -IS\n# roost 0.100.0\nPK", "0.100.0", False),
        ("#!/bin/sh\necho the site's own roost", None, False),
    ],
)
def test_only_an_earlier_command_of_ours_is_outdated(node, start, version, is_outdated):
    node.files.texts[COMMAND] = start
    part = audit(node.system, Policy())
    assert part["node"]["roost_version"] == version
    assert ("command-outdated" in [one["rule"] for one in part["findings"]]) == is_outdated


@pytest.mark.parametrize("role", ROLES)
def test_the_remedy_for_a_removed_file_enables_a_role_that_is_off_by_default(node, role):
    defaults = (Path(__file__).parents[4] / "roles" / role / "defaults/main.yml").read_text()
    (is_on,) = re.findall(rf"^roost_{role}_enabled: (true|false)$", defaults, re.MULTILINE)
    node.run(role, lambda run: run.converge([OwnFile("/etc/roost/a", "ours")]))
    node.files.remove("/etc/roost/a")
    (fix,) = [one["fix"] for one in audit(node.system, Policy())["findings"] if one["rule"] == "managed-file-changed"]
    assert fix["playbooks"] == ["harden"]
    assert fix.get("variables", {}) == {"true": {}, "false": {f"roost_{role}_enabled": True}}[is_on]
