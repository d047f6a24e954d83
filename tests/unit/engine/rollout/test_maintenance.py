import pytest
from _engine.base.errors import RoostError
from _engine.model.purpose import Purpose
from _engine.system.deadline import Output

from constructed import STARTD
from rollouts import CLOSED, state, step


def begin(node):
    step(node, "close")
    assert step(node, "maintain", purpose=Purpose(tasks="k7"))["followup"] == "tasks"


def test_the_tasks_wait_until_the_node_is_empty(node):
    node.start_job()
    step(node, "close")
    result = step(node, "maintain", purpose=Purpose(tasks="k7"))
    assert ("followup" in result, result["reason"]) == (False, "no maintenance yet, because it has running jobs")


def test_a_node_that_was_drained_for_them_is_not_opened_without_them(node):
    step(node, "close", purpose=Purpose(tasks="k7"))
    assert step(node, "verify")["reason"] == "no verification yet, because it has not had its maintenance"
    assert (CLOSED in node.files.texts, state(node).phase) == (True, "closed")


@pytest.mark.parametrize(
    ("tasks", "needs", "asked"),
    [
        (lambda node: None, "nothing", None),
        (lambda node: None, "reboot", "reboot"),
        (lambda node: node.configure("CONDOR_VERSION = 25.15.0"), "nothing", "restart"),
        (lambda node: node.end(STARTD), "nothing", "restart"),
    ],
    ids=["nothing", "reboot", "upgrade", "stopped"],
)
def test_the_node_remembers_them_and_is_hardened_again(node, tasks, needs, asked):
    begin(node)
    tasks(node)
    step(node, "end maintenance", reason="", needs=needs)
    assert (state(node).phase, state(node).maintained, state(node).asked) == ("hardening", ["k7"], asked)


def test_htcondor_that_they_left_stopped_is_started_unless_a_job_is_there(node):
    begin(node)
    node.end(STARTD)
    step(node, "end maintenance", reason="")
    step(node, "end hardening")
    node.starter(100, 50, "slot1_1")
    assert step(node, "restart")["postponed"]
    node.end(100)
    assert step(node, "restart")["changes"] == ["restart HTCondor"]


@pytest.mark.parametrize("name", ["stop", "give up"])
@pytest.mark.parametrize("needs", ["nothing", "reboot"])
def test_only_a_verification_opens_a_node_that_has_had_them(node, name, needs):
    begin(node)
    step(node, "end maintenance", reason="", needs=needs)
    step(node, "end hardening")
    step(node, name)
    assert (CLOSED in node.files.texts, state(node).phase) == (True, "closed")


def test_nor_does_a_closing_that_fails(node):
    begin(node)
    step(node, "end maintenance", reason="")
    step(node, "end hardening")
    node.configure("STARTD.WithinResourceLimits = true", name="zz-last")
    with pytest.raises(RoostError, match="still takes jobs"):
        step(node, "close")
    assert state(node).is_held_closed


def test_after_a_clear_they_run_again_where_they_have_stopped_htcondor(node):
    begin(node)
    node.end(STARTD)
    step(node, "end maintenance")
    for name in ("clear", "stop", "harden", "end hardening"):
        step(node, name)
    assert (state(node).disruption, state(node).closed_by_another, CLOSED in node.files.texts) == (
        "maintain",
        None,
        True,
    )
    assert step(node, "maintain")["followup"] == "tasks"
    step(node, "end maintenance", reason="")
    assert state(node).disruption == "restart"


@pytest.mark.parametrize(("last", "says"), [("end maintenance", "tasks failed: why"), ("fail", "were interrupted")])
@pytest.mark.parametrize(("tasks_done", "maintained"), [(False, []), (True, ["k7"])])
def test_tasks_that_fail_or_are_interrupted_leave_it_closed(node, last, says, tasks_done, maintained):
    begin(node)
    halted = step(node, last)["halted"]
    assert (says in halted, "is not undone" in halted, CLOSED in node.files.texts) == (True, True, True)
    step(node, "clear", tasks_done=tasks_done)
    assert (state(node).halted, state(node).maintained) == (None, maintained)


def test_revert_does_not_forget_them(node):
    begin(node)
    step(node, "end maintenance", reason="")
    node.revert("rollout")
    assert (state(node).phase, state(node).maintained) == ("new", ["k7"])


def test_tasks_that_end_well_and_leave_htcondor_broken_have_failed(node):
    begin(node)
    node.deadline.tools["condor_config_val"] = lambda *_: Output(127, "", "libclassad.so: cannot open")
    assert "HTCondor does not work" in step(node, "end maintenance", reason="")["halted"]
    assert (CLOSED in node.files.texts, bool(state(node).halted), state(node).maintained) == (True, True, [])
