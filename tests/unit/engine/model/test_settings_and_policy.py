from _engine.base.errors import RoostError
from _engine.model.condor_files import checked, render
from _engine.model.condor_log import parse_line
from _engine.model.node import Account
from _engine.model.policy import Accounts
from hypothesis import given
from hypothesis import strategies as st


@given(st.from_regex(r"[0-9]{1,2}/[0-9]{1,2}(/[0-9]{2}|/[0-9]{4})? [0-9]{2}:[0-9]{2}:[0-9]{2}", fullmatch=True))
def test_no_impossible_date_breaks_a_log_line(stamp):
    line = parse_line(f"{stamp} (pid:7) text", 1.7e9)
    assert line is None or line[1:] == (7, "text")


@given(st.text(), st.text() | st.sampled_from(["a\ninclude command : id", "a\\", "$ENV(X)", "$(A:$EVAL(1))", "a\rb"]))
def test_no_name_or_value_adds_a_statement(name, value):
    for pair in ((name, "x"), ("NAME", value)):
        try:
            _, line = render(dict([checked(*pair)])).splitlines()
        except RoostError:
            continue
        assert not line.endswith("\\")
        assert line.split(" ")[1] == "="
        assert "$ENV" not in line


def test_forms_of_accounts():
    atlas = Account(5001, "atlas001", ("pool",))
    matching = [
        entry
        for entry in ("atlas001", "atlas*", "@pool", 5001, "5000-5999", "atlas", "@atlas001", "1-5000")
        if Accounts.parse("x", [entry]).match(atlas)
    ]
    assert matching == ["atlas001", "atlas*", "@pool", 5001, "5000-5999"]
