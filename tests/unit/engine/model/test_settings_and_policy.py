import pytest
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


def test_a_possible_date_is_read_and_an_impossible_one_is_not(utc):
    assert parse_line("03/01/23 12:00:00 (pid:7) text", 1.7e9) == (1677672000, 7, "text")
    assert parse_line("02/30/23 12:00:00 (pid:7) text", 1.7e9) is None


@pytest.mark.parametrize(("value", "text"), [(True, "true"), (3, "3"), (" $(LOG)/x ", "$(LOG)/x")])
def test_a_plain_value_becomes_one_assignment(value, text):
    assert render(dict([checked("STARTD.NAME", value)])).splitlines()[1:] == [f"STARTD.NAME = {text}"]


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("NAME", "a\ninclude command : id", "line break"),
        ("NAME", "a\rb", "line break"),
        ("NAME", "a\\", "backslash"),
        ("NAME", "$ENV(X)", "macros"),
        ("NAME", "$(A:$EVAL(1))", "macros"),
        ("NAME", ["a"], "must be text"),
        ("include", "x", "not the name"),
        ("A B", "x", "not the name"),
        ("STARTD.LOCAL_CONFIG_FILE", "x", "load other configuration"),
    ],
)
def test_what_could_be_more_than_one_assignment_is_refused(name, value, says):
    with pytest.raises(RoostError, match=says):
        checked(name, value)


@given(st.text(), st.text())
def test_no_name_or_value_adds_a_statement(name, value):
    for pair in ((name, "x"), ("NAME", value)):
        try:
            _, line = render(dict([checked(*pair)])).splitlines()
        except RoostError:
            continue
        assert not line.endswith("\\")
        assert line.split(" ")[1] == "="


def test_forms_of_accounts():
    atlas = Account(5001, "atlas001", ("pool",))
    matching = [
        entry
        for entry in ("atlas001", "atlas*", "@pool", 5001, "5000-5999", "atlas", "@atlas001", "1-5000")
        if Accounts.parse("x", [entry]).match(atlas)
    ]
    assert matching == ["atlas001", "atlas*", "@pool", 5001, "5000-5999"]
