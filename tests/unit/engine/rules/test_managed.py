import pytest
from _engine.audit.run import audit
from _engine.base.stored import COMMAND, VERSION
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
