from lab import memo, playbooks
from lab.engine import findings


def test_files_are_as_they_were_and_the_next_boot_differs(node):
    assert memo.files_of(node) == memo.recall("files")
    part = playbooks.last_report()["hosts"][node.name]
    assert "the next will have cgroup v1 without pids" in findings(part, "next-boot-differs")[0]["summary"]
    assert [step["step"] for step in part["pending"]] == ["reboot"]
