"""Closing where config.d is shared, and the evidence that a node takes jobs again."""

import pytest
from _engine.base.errors import RoostError
from _engine.base.stored import LEDGER
from _engine.harden.gates.closing import SiteCommands
from _engine.model import closing_files, condor_files
from _engine.model.edits import OwnFile
from _engine.system import clock
from _engine.system.deadline import Output

from constructed import STARTD
from fakes.condor import FOLDER
from fakes.tools import DROP_INS
from roles import delegate, install_watch
from rollouts import CLOSED, POINTER, SOAK, state, step

FOR_ALL = closing_files.for_all_nodes(FOLDER)
ANOTHERS = closing_files.pointer(FOLDER, "other", "rollout")
SHUT = condor_files.render({"STARTD.WithinResourceLimits": "false"})


def test_what_goes_in_config_d_closes_no_other_node(node, fake_node):
    step(node, "close")
    other = fake_node()
    other.files.texts.update({path: text for path, text in node.files.texts.items() if path.startswith(FOLDER)})
    other.condor.reconfigure()
    assert (POINTER in other.files.texts, state(other).takes_no_jobs) == (True, None)


@pytest.mark.parametrize("ledger_is_lost", [False, True])
def test_revert_opens_this_node_and_no_other(node, ledger_is_lost):
    node.mount(FOLDER, "nfs4")
    step(node, "close")
    node.files.texts[ANOTHERS] = node.files.texts[POINTER]
    if ledger_is_lost:
        node.files.remove(LEDGER)
    node.revert("rollout")
    assert [path in node.files.texts for path in (CLOSED, POINTER, ANOTHERS)] == [False, False, True]
    assert state(node).takes_no_jobs is None


@pytest.mark.parametrize("is_shared", [False, True])
def test_revert_takes_an_unrecorded_file_of_an_earlier_release_only_from_the_nodes_own_folder(node, is_shared):
    if is_shared:
        node.mount(FOLDER, "nfs4")
    node.configure(SHUT.strip(), name=condor_files.CLOSED_FILE)
    node.revert("rollout")
    assert (FOR_ALL in node.files.texts, bool(state(node).takes_no_jobs)) == (is_shared, is_shared)


def test_no_closing_beside_another_nodes_file_of_an_earlier_release(node):
    node.files.texts[FOR_ALL] = SHUT
    with pytest.raises(RoostError, match="closes every node that reads it"):
        step(node, "close")
    assert (FOR_ALL in node.files.texts, node.signals) == (True, [])


def test_a_node_that_an_earlier_release_closed_goes_on(node):
    def close_as_released(run):
        run.ledger.rollout = run.ledger.rollout._replace(phase="closed", closed_at=1)
        run.converge([OwnFile(FOR_ALL, SHUT)])

    node.run("rollout", close_as_released)
    node.condor.reconfigure()
    step(node, "restart")
    assert step(node, "verify")["changes"] == [f"remove {FOR_ALL}", "reopen", "verified"]


@pytest.mark.parametrize("reopen", [lambda node: step(node, "verify"), lambda node: node.revert("rollout")])
def test_a_node_that_a_vanished_file_has_left_closed_is_reopened(node, reopen):
    node.configure(SHUT.strip(), name=condor_files.CLOSED_FILE)
    assert (FOR_ALL in state(node).takes_no_jobs, "reconfig" in state(node).pending) == (True, False)
    node.files.remove(FOR_ALL)
    assert "reconfig" in state(node).pending
    assert (reopen(node)["changes"], state(node).takes_no_jobs) == (["reopen"], None)


@pytest.mark.parametrize(
    ("meanwhile", "says"),
    [
        (lambda node: node.configure("START = false"), f"START in {FOLDER}/50-site"),
        (lambda node: node.configure("WithinResourceLimits = false"), "someone else has closed it"),
        (lambda node: node.condor.slot.update(Start=False, Requirements="/Expr(START && Cpus > 0)/"), "has closed it"),
        (lambda node: node.condor.slot.update(Draining=True), "someone else is draining it"),
        (lambda node: node.condor.slot.update(Activity="Retiring"), "someone else has closed it"),
    ],
    ids=["start", "limits", "evaluated", "draining", "retiring"],
)
def test_a_node_that_takes_no_jobs_after_opening_is_not_verified(node, meanwhile, says):
    step(node, "close")
    step(node, "restart")
    meanwhile(node)
    assert step(node, "verify")["changes"][-1] == "reopen"
    assert (step(node, "accept")["changes"], state(node).phase, state(node).took_no_jobs) == ([], "soaking", False)
    assert says in state(node).takes_no_jobs


def test_nor_is_one_whose_startd_has_gone(node):
    step(node, "verify", terms=SOAK)
    node.end(STARTD)
    assert (step(node, "accept")["changes"], state(node).takes_no_jobs) == ([], "its startd is not running")


def test_nor_one_that_the_sites_command_still_calls_closed(node):
    node.deadline.tools["sh"] = lambda *_: Output(0, "", "")
    assert step(node, "verify", SiteCommands("close", "open", "ask"))["changes"] == []


def test_a_node_remembers_that_it_took_no_jobs_before(fake_node):
    node = fake_node()
    node.configure("START = false")
    step(node, "harden")
    assert state(node).took_no_jobs


def silent_after_each_reconfig(node, monkeypatch, seconds):
    reconfigure, sleep, woken = node.condor.reconfigure, clock.sleep, []

    def fall_silent():
        reconfigure()
        node.condor.is_hung = True
        woken.append(clock.monotonic() + seconds)

    def pass_time(pause):
        sleep(pause)
        node.condor.is_hung = clock.monotonic() < woken[-1]

    monkeypatch.setattr(node.condor, "reconfigure", fall_silent)
    monkeypatch.setattr(clock, "sleep", pass_time)


def site_commands(node):
    def shell(words, _):
        if words[1] == "ask":  # Like a question to the startd itself, it fails while that is silent.
            return Output(int(node.condor.is_hung or "START" not in node.condor.running), "", "")
        node.configure("START = false" if words[1] == "close" else "# open")
        return ""

    node.deadline.tools["sh"] = shell
    return SiteCommands("close", "open", "ask")


@pytest.mark.parametrize("by_the_site", [False, True])
def test_a_startd_that_is_long_silent_after_a_reconfig_is_waited_for(node, monkeypatch, by_the_site):
    commands = site_commands(node) if by_the_site else None
    silent_after_each_reconfig(node, monkeypatch, 200)
    assert step(node, "close", commands)["changes"][-1] == "close to new jobs"
    assert step(node, "verify", commands)["changes"][-2:] == ["reopen", "verified"]


def test_a_node_whose_startd_has_not_read_the_opening_is_still_held(node, monkeypatch):
    step(node, "close")
    monkeypatch.setattr(node.condor, "reconfigure", lambda: None)
    with pytest.raises(RoostError, match="was told to read its files"):
        step(node, "give_up")
    assert state(node).closed_for is not None


def test_a_sites_edit_keeps_a_busy_node_open(node):
    node.start_job()
    node.configure("STARTD_ATTRS = Sick", is_read=False)
    with pytest.raises(RoostError, match=rf"STARTD_ATTRS \({FOLDER}/50-site\)"):
        step(node, "close")
    assert (node.signals, CLOSED in node.files.texts, state(node).closed_for) == ([], False, None)


@pytest.mark.parametrize("name", ["give_up", "stop", "verify"])
def test_a_sites_edit_keeps_a_closed_node_closed_only_until_it_is_empty(node, name):
    node.start_job()
    step(node, "close")
    node.configure("STARTD_ATTRS = Sick", is_read=False)
    with pytest.raises(RoostError, match=rf"it stays closed, because .* STARTD_ATTRS \({FOLDER}/50-site\)"):
        step(node, name)
    assert (len(node.signals), CLOSED in node.files.texts) == (1, True)
    node.end_job()
    assert ("reopen" in step(node, name)["changes"], state(node).takes_no_jobs) == (True, None)


def test_a_node_whose_cron_job_waits_behind_a_sites_edit_goes_no_further(node):
    node.configure("STARTD_ATTRS = Sick", is_read=False)
    step(node, "harden")
    install_watch(node)
    assert "reconfig" in state(node).pending
    with pytest.raises(RoostError, match="STARTD_ATTRS"):
        step(node, "end hardening")
    node.files.remove(f"{FOLDER}/50-site")
    assert (step(node, "end hardening")["changes"], "reconfig" in state(node).pending) == (
        ["reconfigure the startd"],
        False,
    )


def test_nor_is_one_verified_whose_drop_in_waits_behind_a_sites_edit(fake_node):
    node = fake_node().without_delegation()
    step(node, "harden")
    node.files.texts[f"{DROP_INS}/later.conf"] = "[Service]\nRuntimeMaxSec=1\n"
    delegate(node)
    step(node, "end hardening")
    with pytest.raises(RoostError, match=r"later\.conf"):
        step(node, "verify")
    assert (state(node).phase, "reload" in state(node).pending) == ("hardened", True)
