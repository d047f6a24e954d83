from _engine.model.remedies import commands_of

from lab import memo, playbooks
from lab.engine import findings


def test_check_mode_sees_v1_and_writes_nothing(node):
    part = playbooks.last_report()["hosts"][node.name]
    assert [one["rule"] for one in findings(part, "cgroup-v1", "controller-disabled", "next-boot-differs")] == [
        "controller-disabled",
        "cgroup-v1",
    ]
    # What this scenario does next is their remedy, to the letter.
    remedies = [commands_of(one["fix"]) for one in findings(part, "cgroup-v1", "controller-disabled")]
    assert remedies == [[["roost.htcondor.rollout", "-e", "roost_rollout_reboot=true"]]] * 2
    assert part["rollout"]["waiting"] == "would be closed, drained, and get a reboot"
    assert memo.files_of(node) == memo.recall("files")


def test_the_role_alone_only_says_what_it_would_do(node):
    result = playbooks.module(node, "cgroup_v2")
    assert not result["changed"]
    assert "remove systemd.unified_cgroup_hierarchy=0" in result["notes"][0]
    assert memo.files_of(node) == memo.recall("files")
