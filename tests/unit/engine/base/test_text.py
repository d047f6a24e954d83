import json

from _engine.base.text import decode, printable
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary())
def test_any_bytes_become_one_line_of_utf_8(raw):
    text = printable(decode(raw))
    assert text.isprintable()
    assert json.loads(json.dumps(text, ensure_ascii=False).encode()) == text
