"""What the steps make of the soak's verdict."""

import pytest
from _engine.rollout import verify
from _engine.system import clock

from histories import add_runs
from roles import delegate
from rollouts import CLOSED, SOAK, state, step


@pytest.fixture
def node(fake_node, monkeypatch):
    """Its jobs ran well, and then it was hardened."""
    node = fake_node().without_delegation()
    node.system.systemd.journal = lambda *_: iter(())
    now = node.facts().node.census.now
    add_runs(node, now - 5000, "alice good*40")
    monkeypatch.setattr(clock, "now", lambda: now - 2000)
    step(node, "harden")
    delegate(node)
    step(node, "end hardening")

    def run_jobs(runs):
        monkeypatch.setattr(clock, "now", lambda: now)
        add_runs(node, now - 1000, runs)

    node.run_jobs = run_jobs
    return node


def test_good_jobs_verify_it(node):
    step(node, "verify", terms=SOAK)
    node.run_jobs("alice good*4")
    assert (state(node).look.good, state(node).lately.usual_gap) == (4, 1)
    changes = step(node, "accept", terms=SOAK)["changes"]
    assert (changes, state(node).phase) == (["4 real jobs started well", "verified"], "done")
    assert state(node).good_jobs == 4


@pytest.mark.parametrize(("is_verified", "name"), [(True, "accept"), (True, "reject"), (False, "reject")])
def test_a_harm_closes_the_node_restores_it_and_halts(node, is_verified, name):
    if is_verified:
        step(node, "verify", terms=SOAK)
    node.run_jobs("alice no-start*12")
    assert "12 of 12 real jobs of alice failed after the change" in step(node, name, terms=SOAK)["halted"]
    assert (CLOSED in node.files.texts, node.systemd.service["Delegate"], state(node).phase) == (True, "no", "halted")


def test_the_failure_has_the_causes_from_explain(node, monkeypatch):
    node.run_jobs("alice no-start*12")
    exits = [{"cause": "output-transfer-failed", "summary": f"job {number}.0 was held"} for number in (1, 2, 3)]
    monkeypatch.setattr(verify, "explain", lambda *_: {"exits": [{"cause": "shadow-lost"}, *exits]})
    halted = step(node, "reject", terms=SOAK)["halted"]
    assert halted.endswith(". 3 jobs: output-transfer-failed, such as job 1.0 was held")


def test_after_a_clear_the_failed_jobs_are_neither_its_baseline_nor_a_new_fault(node):
    node.run_jobs("alice no-start*30")
    step(node, "reject", terms=SOAK)
    for name in ("clear", "harden", "end hardening"):
        step(node, name)
    assert step(node, "verify", terms=SOAK)["changes"][-1] == "reopen"
    add_runs(node, clock.now(), "alice no-start*12")
    assert "against 0 of 40" in step(node, "reject", terms=SOAK)["halted"]


def test_a_run_that_is_killed_before_it_has_closed_a_failing_node_leaves_that_to_the_next(node, monkeypatch):
    def kill(*_, **__):
        raise KeyboardInterrupt

    node.run_jobs("alice no-start*12")
    with monkeypatch.context() as patch:
        patch.setattr("_engine.harden.gates.closing.ClosingGate.closed_by_another", kill)
        with pytest.raises(KeyboardInterrupt):
            step(node, "reject", terms=SOAK)
    step(node, "restore")
    assert (CLOSED in node.files.texts, node.systemd.service["Delegate"], state(node).phase) == (True, "no", "halted")
