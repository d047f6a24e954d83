import pytest
from _engine.system.deadline import Output

from constructed import STARTD
from rollouts import CLOSED, state, step


def begin(node):
    step(node, "close")
    assert step(node, "maintain", name="k7")["followup"] == "maintain"


@pytest.mark.parametrize(
    ("before", "says"),
    [
        (lambda node: None, "no rollout has closed it"),
        (lambda node: (node.start_job(), step(node, "close")), "it has running jobs"),
    ],
)
def test_the_tasks_run_only_on_a_node_that_we_have_closed_and_that_is_empty(node, before, says):
    before(node)
    result = step(node, "maintain", name="k7")
    assert ("followup" in result, says in result["notes"][0]) == (False, True)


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
    step(node, "maintained", reason="", needs=needs)
    assert (state(node).phase, state(node).maintained, state(node).asked) == ("hardening", ("k7",), asked)


def test_htcondor_that_they_left_stopped_is_started_unless_a_job_is_there(node):
    begin(node)
    node.end(STARTD)
    step(node, "maintained", reason="")
    step(node, "hardened")
    node.starter(100, 50, "slot1_1")
    assert step(node, "restart")["postponed"]
    node.end(100)
    assert step(node, "restart")["changes"] == ["restart HTCondor"]


def test_a_halt_elsewhere_does_not_open_a_node_that_still_needs_its_reboot(node):
    begin(node)
    step(node, "maintained", reason="", needs="reboot")
    step(node, "stop")
    assert CLOSED in node.files.texts


@pytest.mark.parametrize(("last", "says"), [("maintained", "tasks failed: why"), ("fail", "were interrupted")])
@pytest.mark.parametrize(("tasks_done", "maintained"), [(False, ()), (True, ("k7",))])
def test_tasks_that_fail_or_are_interrupted_leave_it_closed(node, last, says, tasks_done, maintained):
    begin(node)
    halted = step(node, last)["halted"]
    assert (says in halted, "is not undone" in halted, CLOSED in node.files.texts) == (True, True, True)
    step(node, "clear", tasks_done=tasks_done)
    assert (state(node).halted, state(node).maintained) == (None, maintained)


def test_revert_does_not_forget_them(node):
    begin(node)
    step(node, "maintained", reason="")
    node.revert("rollout")
    assert (state(node).phase, state(node).maintained) == (None, ("k7",))


def test_tasks_that_end_well_and_leave_htcondor_broken_have_failed(node):
    begin(node)
    node.deadline.tools["condor_config_val"] = lambda *_: Output(127, "", "libclassad.so: cannot open")
    assert "HTCondor does not work" in step(node, "maintained", reason="")["halted"]
    assert (CLOSED in node.files.texts, bool(state(node).halted), state(node).maintained) == (True, True, ())
