from _engine.audit.run import audit
from _engine.base.stored import LEDGER
from _engine.model.policy import Policy
from _engine.system.deadline import Output

from constructed import STARTD, tree_of


def unknown_parts_of(node):
    return [unknown.part for unknown in node.facts().unknowns]


def test_a_sound_node_is_clean_and_lists_its_job(node):
    node.start_job()
    node.files.texts["/var/log/condor/StarterLog.slot1_1"] = "1772366400 Starting a VANILLA universe job with ID: 7.0\n"
    part = audit(node.system, Policy())
    assert (part["status"], part["pending"]) == ("clean", [])
    assert [(job["id"], job["user"], job["root_pid"]) for job in part["jobs"]] == [("7.0", "alice", 101)]


def test_each_part_that_cannot_be_read_is_unknown(node):
    node.configure("no setting", is_read=False)
    node.files.texts[LEDGER] = "{"
    node.users.answers = False
    assert sorted(unknown_parts_of(node)) == ["accounts", "config", "ledger"]


def test_a_node_with_no_finding_and_one_part_unseen_is_not_clean(node):
    node.files.texts[LEDGER] = "{"
    assert audit(node.system, Policy())["status"] == "unknown"


def test_without_root_no_starter_can_be_told(node):
    node.system.proc.is_root = False
    assert unknown_parts_of(node) == ["starters"]


def test_a_stopped_logind_is_not_asked(node):
    assert (node.facts().logins.remove_ipc is None, node.ran("busctl")) == (False, 1)
    node.end(6)
    assert (node.facts().logins.remove_ipc, node.ran("busctl")) == (None, 1)


def test_a_stopped_service_is_found_and_a_host_without_htcondor_is_skipped(node):
    for pid in (STARTD, 10):
        node.end(pid)
    assert (node.facts().unit.name, unknown_parts_of(node)) == ("condor.service", [])
    node.files.remove("/usr/bin/condor_config_val")
    assert audit(node.system, Policy())["reason"] == "HTCondor is not installed"


def test_a_hung_startd_is_a_finding_and_is_waited_for_once(node):
    node.condor.is_hung = True
    node.add(300, 1, 60, "/system.slice/other.service", uid=0)
    node.add(301, 300, 61, tree_of("slot1_1"))
    assert "startd-unresponsive" in [one["rule"] for one in audit(node.system, Policy())["findings"]]
    assert node.ran("condor_status") == 1


def test_a_process_that_stays_in_d_state_is_stuck(node):
    node.add(200, 1, 40, tree_of("slot1_2"), state="D")
    assert list(node.facts().details.stuck) == [200]


def test_a_startd_without_an_address_is_told_from_one_that_refuses(node):
    node.deadline.tools["condor_status"] = lambda *_: Output(1, "", "no address of yours is allowed")
    refusing = node.facts().node
    assert ("is allowed" in refusing.startd_refusal, refusing.startd_has_no_address) == (True, False)
    del node.files.texts["/var/log/condor/.startd_address"]
    assert node.facts().node.startd_has_no_address
