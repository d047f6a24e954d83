"""The soak of a rollout reads explain's results."""

import re

import pytest
from _engine.rollout import verify
from _engine.system import clock

from cases import lts_logs
from histories import PATH, add_runs
from rollouts import state, step

pytestmark = pytest.mark.usefixtures("utc")


def begin_soak(node, monkeypatch, since):
    node.system.systemd.journal = lambda *_: iter(())
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: since)
        step(node, "hardened")
        step(node, "verify", soak=True)


def test_the_healthy_jobs_of_24_0_23_count(node, monkeypatch):
    add_runs(node, 0, "")
    node.configure("STARTD_LOG = /var/log/condor/StartLog")
    logs = lts_logs("24.0.23-stream")
    ads = re.findall(r"(?s).*?\*\*\* Offset[^\n]*\n", logs["startd_history"])
    begin_soak(node, monkeypatch, since=min(map(int, re.findall(r"QDate = (\d+)", logs["startd_history"]))))
    node.files.texts.update({f"/var/log/condor/{name}": text for name, text in logs.items()})
    assert (state(node).good_starts, state(node).harm) == (sum("ExitCode = 0\n" in ad for ad in ads), None)


def test_a_run_that_is_not_understood_cannot_hide_that_all_jobs_fail(node, monkeypatch):
    now = node.facts().node.census.now
    add_runs(node, now - 5000, "")
    begin_soak(node, monkeypatch, since=now - 2000)
    add_runs(node, now - 1000, "alice own-code*4, bob own-code*4")
    exits = [{"pid": int(pid), "cause": "unknown"} for pid in re.findall(r"JobPid = (\d+)", node.files.texts[PATH])]
    monkeypatch.setattr(verify, "explain", lambda *_: {"exits": exits})
    assert "most exited at once with 3" in state(node).harm
