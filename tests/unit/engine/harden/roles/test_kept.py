"""A variable that is not given leaves what an earlier run has set."""

import pytest
from _engine.base.errors import RoostError
from _engine.base.stored import ACCOUNTS_FILE, WATCH
from _engine.base.text import as_json
from _engine.harden.roles.condor_settings import RequestedSettings
from _engine.harden.roles.watch import PUBLISHER
from _engine.model.condor_files import SETTINGS_FILE, assignments
from _engine.model.edits import AddLine
from _engine.watch.options import WatchOptions

from fakes.condor import FOLDER
from roles import close_escapes, install_watch, settings

OURS = f"{FOLDER}/{SETTINGS_FILE}"


def ask(node, check_mode=False, **variables):
    return as_json(settings(node, RequestedSettings(**variables).settings(), check_mode=check_mode))


def installed(node):
    return assignments([node.files.texts.get(OURS, "")])


@pytest.mark.parametrize("check_mode", [True, False])
def test_settings_stay_and_are_named(node, check_mode):
    ask(node, disable_swap=True, slot_users={"slot1": "bob"}, extra={"A": 1})
    again = ask(node, check_mode, extra={"A": 1})
    assert (again["changed"], again["kept"]) == (False, ["DISABLE_SWAP_FOR_JOB = true", "SLOT1_USER = bob"])


def test_an_entry_is_added_changed_in_any_case_and_removed_alone(node):
    ask(node, extra={"A": 1, "B": 2}, slot_users={"slot1": "bob"}, ignore_cache=True)
    result = ask(node, extra={"a": 3, "b": "absent", "C": 4}, slot_users={"slot1": "absent"}, ignore_cache="absent")
    assert installed(node) == {"a": "3", "C": "4"}
    assert "condor_settings: B = 2 goes" in result["warnings"]
    assert ask(node, extra={"A": "absent", "C": "absent", "NEVER_SET": "absent"})["changes"] == [f"remove {OURS}"]


def test_a_custom_policy_keeps_its_expression_until_it_goes(node):
    with pytest.raises(RoostError, match="go together"):
        ask(node, memory_policy="custom")
    ask(node, memory_policy="custom", memory_limit_expr="2 * Memory")
    assert not ask(node, memory_policy="custom")["changed"]
    ask(node, memory_policy="hard")
    assert installed(node) == {"CGROUP_MEMORY_LIMIT_POLICY": "hard"}


def test_what_is_kept_comes_from_the_ledger_so_a_lost_or_edited_file_is_mended(node):
    ask(node, extra={"A": 1})
    node.files.texts[OURS] += "B = 2\n"
    ask(node)
    assert installed(node) == {"A": "1"}
    del node.files.texts[OURS]
    ask(node)
    assert installed(node) == {"A": "1"}


def test_a_slot_user_stays_while_accounts_cannot_be_looked_up(node):
    ask(node, slot_users={"slot1": "bob"})
    node.users.accounts = [account for account in node.users.accounts if account.name != "bob"]
    assert [ask(node)["changed"], ask(node, slot_users={"slot1": "bob"})["changed"]] == [False, False]


def test_a_rendered_file_keeps_what_the_nodes_copy_has(node):
    node.files.texts[OURS] = settings(node, {"A": "1"}, render_only=True)["rendered"][SETTINGS_FILE]
    rendered = settings(node, {"B": "2"}, render_only=True)["rendered"][SETTINGS_FILE]
    assert assignments([rendered]) == {"A": "1", "B": "2"}


def test_the_watch_keeps_its_options(node):
    install_watch(node, {"repair": True, "interval": 77, "exempt_accounts": ["bob"], "classad": False})
    result = install_watch(node, {"interval": 88})
    assert result["kept"] == ['exempt_accounts = ["bob"]', "repair = true", "classad = false"]
    options = WatchOptions.from_text(node.files.texts[WATCH])
    assert (options.repair, options.interval, options.policy.exempt_accounts.entries) == (True, 88, ("bob",))
    assert (PUBLISHER in node.files.texts, install_watch(node)["changed"]) == (False, False)
    install_watch(node, {"repair": False, "interval": 300, "exempt_accounts": [], "classad": True})
    assert (node.files.texts[WATCH], PUBLISHER in node.files.texts) == (WatchOptions().to_text(), True)


@pytest.mark.parametrize(
    ("text", "exempt"), [(WatchOptions.from_names({"exempt_accounts": ["eve"]}).to_text(), "eve"), ("{", "bob")]
)
def test_the_watch_keeps_an_exemption_that_was_added_on_the_node_or_was_in_a_damaged_file(node, text, exempt):
    install_watch(node, {"exempt_accounts": ["bob"]})
    node.files.texts[WATCH] = text
    assert install_watch(node)["kept"] == [f'exempt_accounts = ["{exempt}"]']


def banned(node):
    return [line for line in node.files.texts["/etc/at.deny"].splitlines() if not line.startswith("#")]


def test_job_escapes_keeps_the_list_that_is_not_given(node):
    with pytest.raises(RoostError, match="set roost_job_accounts"):
        close_escapes(node)
    close_escapes(node, job_accounts=["alice"], job_only_accounts=["b*b"])
    again = close_escapes(node, job_accounts=["alice"])
    assert (again["changed"], again["kept"], close_escapes(node)["changed"]) == (
        False,
        ["job_only_accounts = b*b"],
        False,
    )
    lifted = close_escapes(node, job_only_accounts=[])
    assert (banned(node), lifted["notes"]) == (["alice"], ["the ban of bob from cron and at goes"])
    node.revert("job_escapes")
    assert ACCOUNTS_FILE not in node.files.texts


@pytest.mark.parametrize(
    ("given", "stay"),
    [
        ({}, ["alice", "bob"]),
        ({"job_accounts": ["ali*"]}, ["alice", "bob"]),
        ({"job_accounts": ["ali*"], "job_only_accounts": []}, ["alice"]),
    ],
)
def test_the_bans_of_a_release_that_stored_no_lists(node, given, stay):
    node.run("job_escapes", lambda run: run.converge([AddLine("/etc/at.deny", name) for name in ("alice", "bob")]))
    close_escapes(node, **given)
    assert banned(node) == stay
