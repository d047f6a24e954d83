import json
import lzma
from pathlib import Path

import pytest
from _engine.base.errors import UnreadableError
from _engine.base.stored import LEDGER
from _engine.system.ledger import LedgerFile

from fakes.clients import FakeFiles

RELEASED = Path(__file__).parents[3] / "released/056f644"


def test_a_released_ledger_is_written_back_whole():
    text = lzma.decompress((RELEASED / "ledger.json.xz").read_bytes()).decode()
    files = FakeFiles({LEDGER: text})
    LedgerFile(files).save(LedgerFile(files).load())
    assert json.loads(files.texts[LEDGER]) == {**json.loads(text), "proofs": {}}


def test_a_refusal_of_the_first_release_is_read():
    refusals = {"condor_settings": {"fingerprint": "f", "reason": "why"}}
    text = json.dumps({"format": 1, "edits": {}, "folders": [], "refusals": refusals, "rollout": {}})
    assert LedgerFile(FakeFiles({LEDGER: text})).load().refusals["condor_settings"][1:] == ("why", "f")


@pytest.mark.parametrize(("text", "says"), [("{", "is damaged"), ("[]", "is damaged"), ('{"format": 2}', "upgrade")])
def test_a_ledger_that_cannot_be_read_is_named(text, says):
    with pytest.raises(UnreadableError, match=says):
        LedgerFile(FakeFiles({LEDGER: text})).load()
