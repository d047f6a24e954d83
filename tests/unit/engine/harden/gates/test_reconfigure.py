from signal import SIGHUP

import pytest
from _engine.base.errors import RoostError
from _engine.harden.gates.reconfigure import reconfigure

from constructed import STARTD


def reconfigure_after(node, text):
    node.configure(text, name="60-later", is_read=False)
    return node.run("role", reconfigure)[1]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("no setting", "would exit on reading its files"),
        ("START = (Cpus > 0", r"START .*60-later, line 1\) does not parse"),
        ("STARTD.PREEMPT =", "is empty"),
        ("POLLING_INTERVAL = soon", "no longer a sound number"),
        ("USE_PID_NAMESPACES = perhaps", "no longer a sound boolean"),
        ("NUM_CPUS = 4", "decides which slots there are"),
        ("NETWORK_INTERFACE = eth9", "cannot be checked"),
    ],
)
def test_what_could_end_the_startd_is_refused(node, text, says):
    with pytest.raises(RoostError, match=says):
        reconfigure_after(node, text)
    assert node.signals == []


@pytest.mark.parametrize(
    ("site", "text"),
    [
        ("A = 1", "PREEMPT = true"),
        ("LIMIT = 9\nTOO_BIG = Memory > $(LIMIT)\nSUSPEND = $(TOO_BIG)", "LIMIT = 1"),
        ("PREEMPT = NodeIsSick", "STARTD_CRON_HEALTH_EXECUTABLE = /bin/health"),
    ],
)
def test_what_could_evict_waits_for_the_node_to_be_empty(node, site, text):
    node.configure(site)
    node.start_job()
    with pytest.raises(RoostError, match="could evict, suspend or hold"):
        reconfigure_after(node, text)
    node.end_job()
    assert (reconfigure_after(node, text), node.signals) == (True, [(STARTD, SIGHUP)])


def test_a_harmless_change_is_read_beside_a_job_and_no_change_is_no_signal(node):
    node.start_job()
    assert (reconfigure_after(node, "POLLING_INTERVAL = 7"), node.run("role", reconfigure)[1]) == (True, False)
    assert node.signals == [(STARTD, SIGHUP)]


def test_a_startd_that_does_not_answer_is_not_signalled(node):
    node.condor.is_hung = True
    with pytest.raises(RoostError, match="not known what the startd would read"):
        reconfigure_after(node, "POLLING_INTERVAL = 7")


def test_a_startd_that_is_not_recognised_is_not_taken_for_none(node):
    node.programs = node.programs[:1]
    with pytest.raises(RoostError, match="the startd cannot be told"):
        reconfigure_after(node, "POLLING_INTERVAL = 7")


def test_afterwards_the_same_startd_must_answer(node):
    node.condor.dies_on_reconfig = True
    with pytest.raises(RoostError, match="exited when it was reconfigured"):
        reconfigure_after(node, "POLLING_INTERVAL = 7")


def test_check_mode_sends_no_signal(node):
    node.configure("POLLING_INTERVAL = 7", is_read=False)
    assert (node.run("role", reconfigure, check_mode=True)[1], node.signals) == (True, [])
