import json

import pytest
from _engine.base.text import decode
from _engine.model.edits import AddLine, DisableLine, OwnFile, from_data, to_data
from hypothesis import given
from hypothesis import strategies as st


@given(
    st.none() | st.text("ab \r\n#", max_size=12),
    st.sampled_from([AddLine("f", "new"), DisableLine("f", "a"), OwnFile("f", "ours\n"), OwnFile("f", None)]),
)
def test_an_edit_is_idempotent_and_its_undo_gives_the_same_bytes(text, edit):
    stored = from_data(json.loads(json.dumps(to_data(edit.noting(text)))))
    assert edit.apply(edit.apply(text)) == edit.apply(text)
    assert stored.undo(edit.apply(text)) == text


@pytest.mark.parametrize(
    ("edit", "before", "after"),
    [
        (AddLine("f", "new"), None, "# roost.htcondor made this file for: new\nnew\n"),
        (AddLine("f", "new"), "a", "a\n# roost.htcondor added: new\nnew\n"),
        (AddLine("f", "new"), "new\n", "new\n"),
        (DisableLine("f", "a"), "a\nab\n", "#roost# a\nab\n"),
        (OwnFile("f", "ours\n"), "theirs\n", "ours\n"),
        (OwnFile("f", None), "theirs\n", None),
    ],
)
def test_what_each_edit_makes_of_a_file(edit, before, after):
    assert edit.apply(before) == after


@given(st.binary())
def test_a_binary_file_survives_the_ledger(raw):
    edit = OwnFile("f", decode(b"\0" + raw))
    assert from_data(json.loads(json.dumps(to_data(edit)))) == edit
