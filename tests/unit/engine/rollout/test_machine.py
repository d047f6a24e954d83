"""What the node enforces, whatever a controller asks."""

import json

import pytest
from _engine.base.errors import RoostError
from _engine.base.stored import LEDGER
from _engine.model.purpose import Purpose
from _engine.rollout import machine, steps
from _engine.rollout.claim import CLAIM, Claimant
from _engine.rollout.machine import Phase, Step

from fakes.tools import DROP_INS
from roles import close_escapes, delegate
from rollouts import CLOSED, SOAK, US, ask, order_for, send, state, step

OTHER = Claimant("another run", "root", "controller", 1, 77)
WRONG = [(phase, one) for phase in Phase for one in Step if not machine.may_take(phase, one)]


def edit_notes(node, **changes):
    ledger = json.loads(node.files.texts[LEDGER])
    notes = {**ledger["rollout"], **changes}
    ledger["rollout"] = {name: value for name, value in notes.items() if value is not None}
    node.files.texts[LEDGER] = json.dumps(ledger)


def is_refused(node, order):
    before = node.site_files()
    return send(node, order).get("stale") and node.site_files() == before and not node.systemd.restarts


def test_every_phase_can_be_reached_and_leads_to_done():
    def following(phase):
        return {after for one in Step for after in Phase if machine.may_follow(phase, one, after)}

    def reachable(start):
        found = {start}
        for _ in Phase:
            found = found.union(*map(following, found))
        return found

    assert reachable(Phase.NEW) == set(Phase)
    assert [phase for phase in Phase if Phase.DONE not in reachable(phase)] == []
    assert [row.step for row in machine.TABLE if Phase.DONE in row.leads_to] == [Step.VERIFY, Step.ACCEPT]


def test_no_step_is_taken_in_a_phase_that_the_table_does_not_have(node):
    for phase, one in WRONG:
        edit_notes(node, phase=phase.value, life="an earlier boot")
        before = node.site_files()
        with pytest.raises(RoostError, match="cannot take the step"):
            step(node, one.value)
        assert node.site_files() == before


def test_no_step_leads_to_a_phase_that_the_table_does_not_have(node, monkeypatch):
    monkeypatch.setitem(steps._STEPS, Step.STOP, lambda attempt: attempt.move(Phase.DONE, attempt.notes))
    with pytest.raises(RoostError, match="cannot lead from hardened to done"):
        step(node, "stop")
    assert state(node).phase == "hardened"


def test_a_repeated_step_changes_nothing(node):
    order = order_for(node, "stop")
    send(node, order)
    assert state(node).phase == order.phase
    assert is_refused(node, order)


def test_nor_does_one_for_a_phase_that_has_passed_without_a_step(node):
    step(node, "close")
    step(node, "reboot")
    order = order_for(node, "restart")
    node.boot_id = "next"
    assert is_refused(node, order)


def test_a_late_failure_takes_nothing_from_a_node_that_is_done(fake_node):
    node = fake_node().without_delegation()
    step(node, "harden")
    late = order_for(node, "fail")
    delegate(node)
    step(node, "end hardening")
    step(node, "verify")
    assert is_refused(node, late)


def test_taking_back_without_a_checkpoint_is_an_error(node):
    step(node, "harden")
    edit_notes(node, checkpoint=None)
    with pytest.raises(RoostError, match="the ledger has no record of the earlier ones"):
        step(node, "fail")
    assert (node.systemd.service["Delegate"], state(node).phase) == ("yes", "halted")


def test_what_a_lost_ledger_had_is_not_taken_back(fake_node):
    node = fake_node().without_delegation()
    delegate(node)
    node.files.remove(LEDGER)
    hardened = node.files.names_in(DROP_INS)
    step(node, "harden")
    delegate(node)
    step(node, "fail")
    assert node.files.names_in(DROP_INS) == hardened


class KilledError(BaseException):
    pass


def test_a_run_that_is_killed_while_it_takes_the_change_back_leaves_that_to_the_next(fake_node, monkeypatch):
    def kill(*_):
        raise KilledError

    node = fake_node()
    before = node.site_files()
    step(node, "harden")
    close_escapes(node, job_accounts=["alice"])
    with monkeypatch.context() as patch:
        patch.setattr("_engine.rollout.halting.restore_roles", kill)
        with pytest.raises(KilledError):
            step(node, "fail")
    assert (state(node).phase, step(node, "restore")["halted"], state(node).phase) == ("restoring", "why", "halted")
    assert node.site_files().keys() - before.keys() == {LEDGER}


def test_a_clear_does_not_excuse_the_fault_that_halted_the_node(node):
    node.configure("USE_PROCESS_GROUPS = false")
    assert "process-groups-off" in step(node, "verify")["halted"]
    for name in ("clear", "harden", "end hardening"):
        step(node, name)
    assert "process-groups-off" in step(node, "verify")["halted"]


@pytest.mark.parametrize("purpose", [Purpose(restart=True), Purpose(tasks="k7")])
def test_a_node_is_not_done_without_all_that_its_rollout_is_for(node, purpose):
    assert "it has not had its" in step(node, "verify", purpose=purpose)["reason"]
    assert (step(node, "accept")["changes"], state(node).phase, state(node).purpose.tasks) == (
        [],
        "soaking",
        purpose.tasks,
    )


def test_nor_before_its_soak_is_over(node):
    step(node, "verify", terms=SOAK)
    assert (step(node, "accept", terms=SOAK)["postponed"], state(node).phase) == (True, "soaking")


def test_nor_by_a_step_that_was_to_reject_it(node):
    step(node, "verify", terms=SOAK)
    assert (step(node, "reject")["postponed"], state(node).phase) == (True, "soaking")


def test_a_node_that_an_earlier_release_halted_is_halted_in_any_phase(node):
    step(node, "close")
    edit_notes(node, halted="why", attempt=None, purpose=None)
    assert state(node).phase == "halted"
    step(node, "clear")
    assert (state(node).phase, state(node).must_verify, CLOSED in node.files.texts) == ("enlisted", True, True)


def test_a_second_run_is_told_who_has_the_node_and_takes_no_step(node):
    answer = ask(node, claimant=OTHER)
    assert (answer["holder"]["claimant"], "state" in answer) == (US._asdict(), False)
    assert is_refused(node, order_for(node, "close")._replace(run=OTHER.run))
    assert {"holder", "state"} <= ask(node).keys()


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda node: ask(node, claimant=OTHER, replaces=US.run),
        lambda node: ask(node, claimant=US, releases=True),
        lambda node: node.files.remove(CLAIM),
    ],
    ids=["replaced", "released", "rebooted"],
)
def test_a_run_that_has_lost_its_claim_takes_no_step(node, meanwhile):
    order = order_for(node, "close")
    meanwhile(node)
    assert is_refused(node, order)


def test_a_released_node_can_be_claimed(node):
    ask(node, claimant=US, releases=True)
    assert ("holder" in ask(node), "holder" in ask(node, claimant=OTHER)) == (False, False)


def test_only_a_run_that_replaces_another_waits_for_its_step(node, monkeypatch):
    locks, locked = [], node.files.locked
    monkeypatch.setattr(node.files, "locked", lambda name, wait: locks.append(name) or locked(name, wait))
    ask(node, claimant=US)
    ask(node, claimant=OTHER, replaces=US.run)
    assert locks == ["rollout", "ledger", "rollout"]
