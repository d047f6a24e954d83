from lab import memo, playbooks


def test_changes_are_predicted_and_nothing_is_written(host, node):
    changes = playbooks.last_report()["hosts"][node.name]["changes"]
    assert not any(change["made"] for change in changes)
    unproven = {change["role"] for change in changes if change["unproven"]}
    assert unproven == {"condor_settings", *(["pid_namespaces"] if node.name == "forky" else [])}
    assert {change["role"] for change in changes} == unproven | {"systemd_delegation", "job_escapes", "watch"}
    assert memo.files_of(node) == memo.recall(f"files-{node.name}")
    assert host.service("condor").systemd_properties["Delegate"] == "no"
    assert "roost-probe" not in host.check_output("journalctl")
