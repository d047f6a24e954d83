from lab import memo, playbooks, pool
from lab.node import Node

FAULTY = [Node(name) for name in ("wn1", "wn2", "wn3")]


def test_only_the_nodes_that_needed_it_were_closed_and_restarted(host, node):
    needed_it = node in FAULTY
    assert (pool.master_pid(node) != memo.recall("masters")[node.name]) == needed_it
    assert len(pool.closings(node)) == needed_it
    assert host.service("condor").systemd_properties["Delegate"] == "yes"
    part = playbooks.last_report()["hosts"][node.name]
    if node.name == "manager":
        assert part["status"] == "skipped"
    else:
        assert (pool.takes_jobs(node), part["pending"]) == (True, [])
        assert ("restart HTCondor" in part["rollout"]["steps"]) == needed_it


def test_the_bound_held():
    assert pool.most_closed_at_once(FAULTY) == 1


def test_every_job_finished_with_code_0_after_one_start():
    manager, stream = Node("manager"), memo.recall("stream").partition(".")[0]
    assert memo.recall("jobs")[-1].finish() == 0
    manager.run(f"condor_qedit {stream} JobMaterializePaused 1")
    manager.wait_until('test -z "$(condor_q -allusers -af ProcId)"')
    outcomes = manager.run("condor_history -af NumJobStarts ExitCode").splitlines()
    assert len(outcomes) > 10
    assert set(outcomes) == {"1 0"}
