from _engine.audit.run import judge

from constructed import Builder, facts_of, tree_of


def test_the_audit_names_the_accounts_whose_processes_it_has_passed_by():
    node = Builder()
    node.add(200, 1, 5, "/system.slice/cron.service")
    assert judge(facts_of(node.node()))["other_accounts"] == ["alice"]
    node.starter(100, 10, "slot1_1")
    node.add(101, 100, 11, tree_of("slot1_1"))
    assert judge(facts_of(node.node()))["other_accounts"] == []
