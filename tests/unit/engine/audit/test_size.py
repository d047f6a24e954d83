import json

from _engine.audit.run import judge

from constructed import Builder, facts_of, tree_of


def test_ten_thousand_orphans_are_summarised_with_true_counts():
    node = Builder()
    for pid in range(1000, 11000):
        node.add(pid, 1, 5, tree_of(f"slot1_{pid % 500}"), name="x" * 15)
    part = judge(facts_of(node.node()))
    assert len(json.dumps(part)) < 200_000
    assert sum(one["pid_count"] for one in part["findings"] if one["rule"] == "orphan-process") == 10_000
