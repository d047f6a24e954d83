"""A safeguard that is mistyped stops the action."""

import pytest

from lab import incidents, memo, playbooks
from lab.incidents import daemon_of


@pytest.fixture(scope="module")
def dead(shared_node):
    shared_node.run("groupadd pool; useradd -m -s /bin/sh -G pool pool001")
    return incidents.orphan(shared_node, user="pool001")


def repair(job, status, **variables):
    run = playbooks.run("repair", "-l", job.node.name, status=status, **{"min_age": 0, **variables})
    assert job.node.is_running(daemon_of(job))
    return run


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"exempt_acounts": ["pool001"]}, "roost_exempt_acounts (did you mean roost_exempt_accounts?)"),
        ({"exempt_accounts": "Pool001"}, "'Pool001' (did you mean 'pool001'?)"),
        ({"exempt_accounts": ["bob", "pool01"]}, "'pool01' (did you mean 'pool001'?)"),
        ({"exempt_accounts": ["@no-such-group"]}, "roost_exempt_accounts, '@no-such-group'"),
        ({"exempt_accounts": "{{ site_acounts }}"}, "roost_exempt_accounts cannot be evaluated"),
    ],
    ids=["variable", "case", "spelling", "group", "undefined"],
)
def test_a_mistyped_exemption_ends_nothing(dead, variables, says):
    assert says in repair(dead, 2, **variables).output


def test_the_module_alone_and_the_timer_refuse_too(dead):
    for name in ("orphan_repair", "watch"):
        result = playbooks.module(dead.node, name, {"min_age": 0, "exempt_accounts": ["pool01"]})
        assert "did you mean 'pool001'" in result["msg"]
    before = memo.files_of(dead.node)
    run = playbooks.run("harden", status=2, watch_enabled=True, watch_repair=True, exempt_accounts=["pool01"])
    assert "did you mean 'pool001'" in run.output
    assert (memo.files_of(dead.node), dead.node.is_running(daemon_of(dead))) == (before, True)


def test_a_sites_own_variable_and_a_duration_in_words(dead):
    part = repair(dead, 0, min_age="10m", repair_grace="5s", timeout="2 min", rack="r12").host(dead.node)
    assert "min_age is 600 s" in part["spared"][0]["reason"]


def test_an_exemption_that_is_right_on_some_nodes(dead, own_node):
    other = incidents.orphan(own_node())
    run = playbooks.run("repair", min_age=0, exempt_accounts=["pool001", "@pool"])
    assert (dead.node.is_running(daemon_of(dead)), other.node.is_running(daemon_of(other))) == (True, False)
    assert run.host(dead.node)["spared"][0]["reason"] == "the account pool001 is exempt"
    playbooks.run("repair", "-l", other.node.name, min_age=0, exempt_accounts=["pool001"])


@pytest.mark.slow
def test_a_role_in_the_sites_own_playbook(dead, tmp_path):
    (tmp_path / "site.yml").write_text("- {hosts: all, gather_facts: false, roles: [roost.htcondor.watch]}\n")
    for wrong, says in (({"watch_repiar": True}, "roost_watch_repair?"), ({"exempt_accounts": ["pool01"]}, "pool001")):
        assert says in playbooks.run(str(tmp_path / "site.yml"), status=2, watch_enabled=True, **wrong).output
    assert not dead.node.succeeds("test -e /usr/local/bin/roost")
