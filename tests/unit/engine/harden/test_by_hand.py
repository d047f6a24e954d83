"""A person's hold, alone and beside a rollout's."""

import pytest
from _engine.audit.run import judge
from _engine.base.errors import RoostError
from _engine.base.stored import LEDGER
from _engine.harden.by_hand import set_hold
from _engine.harden.gates.closing import SiteCommands
from _engine.harden.run import RunOptions
from _engine.model import closing_files
from _engine.system.deadline import Output
from _engine.watch.metrics import render_metrics
from _engine.watch.options import WatchOptions

from constructed import STARTD
from fakes.condor import FOLDER
from roles import delegate
from rollouts import CLOSED, state, step

BY_HAND, POINTER = closing_files.settings_file("person"), closing_files.pointer(FOLDER, "wn", "person")
COMMANDS = SiteCommands("close", "open", "ask")


def close(node, reason="bad disk", commands=None, check_mode=False, by="carol"):
    return set_hold(node.system, RunOptions(check_mode), by, reason, commands)


def reopen(node, commands=None):
    return close(node, None, commands)


def is_closed(node):
    return any(name.endswith(("WITHINRESOURCELIMITS", "START")) for name in node.condor.running)


def holds(node):
    return [(hold["owner"], hold["in_force"]) for hold in judge(node.facts()).get("holds", ())]


def in_a_rollout(node):
    step(node.without_delegation(), "harden")
    delegate(node)
    step(node, "end hardening")
    return node


def with_commands(node):
    ran = []

    def shell(words, _):
        if words[1] == "ask":
            return Output(int("START" not in node.condor.running), "", "")
        ran.append(words[1])
        node.configure("START = false" if words[1] == "close" else "# open")
        return ""

    node.deadline.tools["sh"] = shell
    return ran


def test_closing_and_opening_are_idempotent_and_leave_nothing(node):
    node.start_job()
    before = node.site_files()
    assert (close(node, check_mode=True)["changed"], node.site_files()) == (True, before)
    assert close(node)["changes"] == [f"create {BY_HAND}", f"create {POINTER}", "close to new jobs"]
    assert (is_closed(node), holds(node), close(node, by="dave")["changed"]) == (True, [("person", True)], False)
    assert reopen(node)["changes"][-1].endswith("UTC: bad disk)")
    assert (is_closed(node), reopen(node)["changed"], node.site_files()) == (False, False, before)


def test_a_new_reason_names_the_one_that_it_replaces(node):
    close(node)
    assert close(node, "bad fan", by="dave")["warnings"] == ["hold: the hold of carol (bad disk) goes"]
    assert "closed by dave" in node.condor.running["ROOSTCLOSEDREASON"][0]


@pytest.mark.parametrize(
    ("reason", "written"),
    [
        ('a "b"', r"a \"b\""),
        ("$(START) $ENV(X)", "$(DOLLAR)(START) $(DOLLAR)ENV(X)"),
        ("a\nSTART = true", r"a\nSTART = true"),
        ("a\r\x1b[2J", r"a\r\x1b[2J"),
        (4711, "4711"),
    ],
)
def test_a_reason_stays_text(node, reason, written):
    close(node, reason)
    assert node.files.texts[BY_HAND].split("\n")[3].endswith(f'UTC: {written}"')
    metrics = render_metrics(judge(node.facts()), [], WatchOptions(), 0, 0)
    assert [line.startswith(("#", "roost_")) for line in metrics.splitlines()].count(False) == 0


@pytest.mark.parametrize("reason", ["", " \n", "x" * 501, ["a"], True])
def test_what_is_no_reason_closes_nothing(node, reason):
    with pytest.raises(RoostError, match="close_reason"):
        close(node, reason)
    assert not is_closed(node)


def test_to_publish_the_reason_is_no_change_to_the_sites_attributes(node):
    node.configure("STARTD_ATTRS = Sick\nPREEMPT = Sick =?= true")
    node.start_job()
    close(node)
    assert (reopen(node)["changed"], is_closed(node)) == (True, False)


def test_but_the_sites_own_edit_of_them_keeps_a_busy_node_as_it_is(node):
    node.start_job()
    close(node)
    node.configure("STARTD_ATTRS = Sick", is_read=False)
    with pytest.raises(RoostError, match=r"it stays closed, because .*STARTD_ATTRS"):
        reopen(node)
    assert (is_closed(node), holds(node)) == (True, [("person", True)])


def test_a_closing_that_does_not_take_leaves_no_hold(node):
    node.configure("STARTD.WithinResourceLimits = true", name="zz-site")
    with pytest.raises(RoostError, match="still takes jobs"):
        close(node)
    assert (holds(node), BY_HAND in node.files.texts) == ([], False)


def test_a_stopped_or_draining_node_is_closed_for_later(fake_node):
    stopped, draining = fake_node(), fake_node()
    stopped.end(STARTD)
    draining.condor.slot.update(Draining=True, Requirements=False)
    for node in (stopped, draining):
        close(node)
        assert "STARTD.START = false" in node.files.texts[BY_HAND]


def test_a_draining_node_is_not_closed_by_what_its_jobs_depend_on(node):
    node.configure("PREEMPT = !START")
    node.condor.slot.update(Draining=True, Requirements=False)
    close(node)
    assert "STARTD.START" not in node.condor.running


def test_a_hold_whose_files_have_gone_is_critical_and_closes_again(node):
    close(node)
    node.files.remove(POINTER)
    (finding,) = (one for one in judge(node.facts())["findings"] if one["rule"] == "closed-by-hand")
    assert (finding["severity"], holds(node)) == ("critical", [("person", False)])
    assert (close(node)["changed"], holds(node)) == (True, [("person", True)])


def test_open_finds_its_files_without_the_ledger(node):
    close(node)
    node.files.remove(LEDGER)
    reopen(node)
    assert (is_closed(node), BY_HAND in node.files.texts) == (False, False)


def test_a_person_does_not_lift_a_rollouts_hold(node):
    step(in_a_rollout(node), "close")
    close(node)
    assert "stays closed for a rollout" in reopen(node)["notes"][0]
    assert (is_closed(node), holds(node), state(node).reopened_behind_us) == (True, [("rollout", True)], False)


@pytest.mark.parametrize("lift", [lambda node: step(node, "give up"), lambda node: node.revert("rollout")])
def test_nor_a_rollout_a_persons(node, lift):
    step(in_a_rollout(node), "close")
    close(node)
    lift(node)
    assert (is_closed(node), holds(node), CLOSED in node.files.texts) == (True, [("person", True)], False)
    assert "bad disk" in state(node).takes_no_jobs


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_rollout_does_not_restart_a_node_that_a_person_holds(node, is_stopped):
    step(in_a_rollout(node), "close")
    if is_stopped:
        step(node, "maintain", purpose=state(node).purpose._replace(tasks="x"))
        node.end(STARTD)
        step(node, "end maintenance", reason="")
        step(node, "end hardening")
    close(node)
    assert ("bad disk" in step(node, "restart")["reason"], node.systemd.restarts) == (True, 0)


@pytest.mark.parametrize("person_is_first", [False, True])
def test_the_sites_command_opens_only_when_both_holds_are_lifted(node, person_is_first):
    ran = with_commands(in_a_rollout(node))
    step(node, "close", COMMANDS)
    close(node, commands=COMMANDS)
    with pytest.raises(RoostError, match="with the site's command"):
        reopen(node)
    lifts = [lambda: step(node, "give up", COMMANDS), lambda: reopen(node, COMMANDS)]
    lifts[person_is_first]()
    assert ran == ["close"]
    lifts[not person_is_first]()
    assert ran == ["close", "open"]


def test_a_hold_by_our_files_ends_by_them_whatever_the_playbook_is_given(node):
    ran = with_commands(node)
    close(node)
    reopen(node, COMMANDS)
    assert (ran, is_closed(node)) == ([], False)
