"""A node as the second release left it: hardened, watched, and with repairs on its counters."""

import base64
import json
import lzma
import re
import time

import pytest

from lab import condor, incidents, memo, playbooks
from lab.engine import findings
from lab.host import CHECKOUT

RELEASED = CHECKOUT / "tests/released/fea50a8"
SITE = {"/etc/condor/config.d/50-site": "BASE_CGROUP =\n", "/etc/at.allow": "alice\nbob\n", **incidents.NO_DELEGATION}


def names_in(published):
    """Of ClassAd attributes, and of metrics with their types."""
    names = set(re.findall(r"^Roost\w+|^# TYPE .*", published, re.MULTILINE))
    assert names
    return names


@pytest.fixture
def upgraded(own_node):
    node = own_node(image="forky", files=SITE)
    before = memo.files_of(node)
    ledger = lzma.decompress((RELEASED / "ledger.json.xz").read_bytes())
    for edits in json.loads(ledger)["edits"].values():
        for edit in (edit for edit in edits if edit["kind"] == "file"):
            content = edit["content"]
            raw = base64.b64decode(content["base64"]) if isinstance(content, dict) else content
            node.write(edit["path"], raw, f"{edit['mode']:o}")
    node.write("/etc/cron.deny", "# roost.htcondor made this file for: alice\nalice\n")
    node.write("/etc/at.allow", "#roost# alice\nbob\n")
    node.write("/var/lib/roost/ledger.json", ledger, "600")
    node.run("systemctl daemon-reload; systemctl start roost-watch.timer")
    condor.restart(node)
    return node, before


def test_its_settings_stay_and_its_counters_go_on(upgraded):
    node, _ = upgraded
    node.write("/var/lib/roost/counters.json", (RELEASED / "counters.json").read_text(), "600")
    job = condor.start_job(node)
    part = playbooks.run("harden", watch_enabled=True, job_escapes_enabled=True).host(node)
    assert findings(part, "managed-file-changed", "ledger-lost") == []
    assert node.run("condor_config_val -startd BASE_CGROUP") == "htcondor"
    assert node.run("tail -1 /etc/cron.deny") == "alice"

    for doomed in [condor.start_job(node, incidents.DAEMON, user=user) for user in ("alice", "bob")]:
        doomed.kill_starter()
    spared = node.run("roost repair")
    assert ("the account bob is exempt" in spared, "min_age is 600 s" in spared) == (True, True)
    node.run("roost repair --apply --min-age 0; roost tick")
    metrics = node.run("cat $(find /var/lib -name roost.prom)")
    assert 'roost_repairs_total{action="end"} 2' in metrics
    assert names_in((RELEASED / "roost.prom").read_text()) <= names_in(metrics)
    assert names_in((RELEASED / "classad").read_text()) <= names_in(node.run("cat /run/roost/classad"))
    assert job.finish() == 0

    part = playbooks.run("audit").host(node)
    assert [one["user"] for one in part["own_repairs"]["latest"] if one["action"] == "end"] == ["alice"]
    assert abs(part["looked"]["time"] - time.time()) < 600


@pytest.mark.slow
def test_all_that_it_did_is_reverted(upgraded):
    node, before = upgraded
    playbooks.run("revert")
    assert memo.files_of(node) == before
