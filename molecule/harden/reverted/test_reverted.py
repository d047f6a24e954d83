from lab import memo, playbooks
from lab.node import running_nodes


def test_delegation_stays_while_the_first_job_runs(host, node):
    part = playbooks.last_report()["hosts"][node.name]
    assert any("stays until the node is empty" in step["reason"] for step in part["pending"])
    assert host.service("condor").systemd_properties["Delegate"] == "yes"
    assert not host.service("roost-watch.timer").is_running
    assert "roost" not in host.check_output("ls /etc/condor/config.d /usr/local/bin")


def test_on_empty_nodes_all_files_are_as_they_were():
    nodes = running_nodes()
    assert [node.name for node in nodes] == ["forky", "trixie"]
    for node in nodes:
        assert memo.recall(f"job-{node.name}").finish() == 0
        node.wait_until("! pgrep -x condor_shadow")
    playbooks.run("revert")
    for node in nodes:
        assert memo.files_of(node) == memo.recall(f"files-{node.name}")
        assert node.run("systemctl show --value -p Delegate condor") == "no"
