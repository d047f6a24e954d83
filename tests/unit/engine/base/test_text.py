import json

import pytest
from _engine.base.text import decode, printable, without_secrets
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary())
def test_any_bytes_become_one_line_of_utf_8(raw):
    text = printable(decode(raw))
    assert text.isprintable()
    assert json.loads(json.dumps(text, ensure_ascii=False).encode()) == text


@pytest.mark.parametrize(
    "arguments",
    [
        ["--token", "hunter2"],
        ["--api-key=hunter2"],
        ["PASS=hunter2"],
        ["https://me:hunter2@host/x"],
        ["-H", "Authorization: Bearer hunter2"],
        ["eyJhbGciOiJIUzI1.hunter2.x"],
        ["<10.0.0.1:9618>#1700000000#3#hunter2"],
    ],
)
def test_secrets_stay_out_of_command_lines(arguments):
    line = without_secrets(" ".join(["payload", *arguments, "input.dat"]))
    assert ("hunter2" in line, line.startswith("payload "), line.endswith(" input.dat")) == (False, True, True)
