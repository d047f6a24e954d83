from _engine.base.text import decode, printable
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary())
def test_any_bytes_become_one_line_of_utf_8(raw):
    assert printable(decode(raw)).isprintable()


def test_only_what_cannot_be_shown_is_escaped():
    assert printable(decode("Jörg\n\x1b[0m".encode() + b"\xff")) == r"Jörg\n\x1b[0m\xff"
