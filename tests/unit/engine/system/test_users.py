from _engine.model.policy import Accounts
from _engine.system.users import Users

from fakes.clients import InlineDeadline


def test_this_machines_root():
    users = Users(InlineDeadline())
    assert users.look_up("root")[:2] == (0, "root")
    assert "root" in users.look_up_all([0], with_groups=True)[0].groups
    assert [one.name for one in users.matching(Accounts(("roo?", "0-0")), ())] == ["root"]


def test_an_entry_that_matches_nobody_comes_with_what_may_be_meant():
    entries = ["root", "@root", "0", "ro*", "Root", "rooot", "@zzzzzzzz"]
    assert Users(InlineDeadline()).absent(entries, ()) == {"Root": "root", "rooot": "root", "@zzzzzzzz": ""}
