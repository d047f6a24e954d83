"""Nothing is lost, with a full disk or without the ledger."""

import pytest
from _engine.base.errors import RoostError
from _engine.base.stored import HOME, LEDGER
from _engine.harden.roles import job_escapes
from _engine.harden.roles.catalog import ROLES
from _engine.model.edits import AddLine, OwnFile
from _engine.model.policy import Accounts, Policy

from constructed import STARTD
from roles import delegate

EDITS = [OwnFile("/etc/roost/a", "ours"), AddLine("/etc/at.deny", "alice")]


def close_escapes(node):
    def decide(run):
        return job_escapes.decide(
            run.facts, {"job_accounts": Accounts(("alice",))}, run.recorded, node.users, node.files
        )

    return node.apply("job_escapes", decide)


@pytest.mark.parametrize("full", ["/etc", "/etc/roost", HOME])
def test_a_full_disk_changes_nothing_and_records_nothing(node, full):
    before, node.files.full = node.site_files(), (full,)
    with pytest.raises(RoostError, match="No space left"):
        node.run("role", lambda run: run.converge(EDITS))
    assert node.site_files() == before


@pytest.mark.parametrize("ledger_is_lost", [False, True])
def test_revert_keeps_later_edits_by_others(node, ledger_is_lost):
    node.without_delegation()
    before = node.site_files()
    assert close_escapes(node)["changes"][-1] == "reload systemd-logind"
    assert not close_escapes(node)["changed"]
    delegate(node)
    node.files.texts["/etc/at.deny"] += "guest\n"
    if ledger_is_lost:
        node.files.remove(LEDGER)
    assert len(node.revert(*ROLES)["findings"]) == 2 * ledger_is_lost
    assert (node.site_files(), node.systemd.remove_ipc) == ({**before, "/etc/at.deny": "guest\n"}, True)


@pytest.mark.parametrize("has_polkit", [True, False])
def test_an_unmarked_line_of_the_first_release_is_named(node, has_polkit):
    if has_polkit:
        node.files.texts["/usr/lib/polkit-1/polkitd"] = ""
    node.without_delegation()
    delegate(node)
    close_escapes(node)
    node.files.texts.update(dict.fromkeys(("/etc/at.deny", "/etc/cron.deny"), "alice\n"))
    node.files.remove(LEDGER)
    with pytest.raises(RoostError, match=r"alice in /etc/cron\.deny"):
        node.revert(*ROLES)


def test_a_host_that_runs_no_jobs_is_not_written_to(node):
    node.end(STARTD)
    node.configure("DAEMON_LIST = MASTER")
    assert "not configured to run a startd" in node.run("role", lambda run: run.converge(EDITS))[0]["skip_reason"]
    assert "/etc/roost/a" not in node.files.texts


def test_a_mistyped_exemption_stops_a_role(node):
    with pytest.raises(RoostError, match="did you mean 'bob'"):
        node.run("watch", lambda run: run.converge(EDITS), Policy.parse({"exempt_accounts": ["Bob"]}))
