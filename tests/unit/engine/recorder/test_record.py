"""The record's lines, and its bounds."""

import errno

import pytest
from _engine.base.errors import UnreadableError
from _engine.base.stored import SIGNALS
from _engine.model.signal_record import Death, Dropped, Started, Stopped, entry_of, line_of
from _engine.recorder import record
from _engine.recorder.trimming import SHARE, trimmed
from _engine.system.files import Files
from hypothesis import given
from hypothesis import strategies as st

from fakes.clients import FakeFiles
from signal_records import FIRST, NOON, PAYLOAD, PKILL, death


def entries_in(text):
    return [entry_of(line) for line in text.splitlines()]


def deaths_in(entries):
    kept = [one for one in entries if isinstance(one, Death)]
    return len(kept) + sum(one.deaths for one in entries if isinstance(one, Dropped))


@given(st.binary(max_size=15))
def test_any_name_stays_one_line_of_text(name):
    entry = death(sender=PKILL._replace(name=name.decode("utf-8", "surrogateescape")))
    line = line_of(entry)
    assert (line[:-1].isascii(), line[:-1].isprintable(), entry_of(line)) == (True, True, entry)


@pytest.mark.parametrize("line", ["", "[]", "7", line_of(death())[:90], '{"format":1,"event":"death"}'])
def test_a_damaged_line_is_no_entry(line):
    assert entry_of(line) is None


def test_the_record_of_a_later_release_is_refused():
    with pytest.raises(UnreadableError, match="format 2: upgrade"):
        record.refuse_newer(FakeFiles({SIGNALS: '{"format":2,"event":"started"}\n'}))


def test_a_flood_pushes_out_neither_other_jobs_nor_its_own_killer(tmp_path, monkeypatch):
    path = tmp_path / "signals.jsonl"
    monkeypatch.setattr(record, "SIGNALS", str(path))
    monkeypatch.setattr(record, "HOME", str(tmp_path))
    written = record.Record(Files(), largest=100_000)
    precious = [death(run="other"), death(PAYLOAD)]
    written.write([Started(NOON - 1), *precious])
    for batch in range(30):
        written.write([death(PAYLOAD, FIRST, time=NOON + batch * 50 + one, share="by-itself") for one in range(50)])
        assert path.stat().st_size < 140_000
    entries = entries_in(path.read_text())
    assert (entries[:3], deaths_in(entries)) == ([Started(NOON - 1), *precious], 1502)
    assert (entries[-1].time, path.stat().st_mode & 0o777) == (NOON + 1499, 0o600)


def test_a_run_keeps_its_newest_deaths():
    lines = [line_of(death(time=NOON + second)) for second in range(100)]
    dropped, *kept = entries_in(trimmed(lines))
    assert [one.time - NOON for one in kept] == list(range(100 - SHARE, 100))
    assert dropped == Dropped(NOON + 99 - SHARE, NOON, 100 - SHARE, "500-1", FIRST)


@pytest.mark.parametrize(("state", "goes_on"), [(Started, True), (Stopped, False)])
def test_then_the_oldest_go_and_are_counted(state, goes_on):
    lines = [line_of(state(NOON - 1)), *(line_of(death(time=NOON + one, run=str(one))) for one in range(100))]
    text = trimmed(lines, room=10_000)
    entries = entries_in(text)
    assert (len(text) < 11_000, deaths_in(entries), entries[0].run, entries[0].since) == (True, 100, None, NOON)
    assert (entries[1] == Started(entries[0].time)) == goes_on


def test_what_a_full_disk_does_not_take_is_counted(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files = FakeFiles({})
    written = record.Record(files)
    with monkeypatch.context() as full:
        full.setattr(files, "append", fail)
        written.write_or_count([death(), death()])
        written.write_or_count([Dropped(NOON + 5, NOON + 1, 7, "500-1", FIRST)])
    written.write_or_count([])
    written.write_or_count([])
    assert entries_in(files.texts[SIGNALS]) == [Dropped(NOON + 5, NOON, 9)]
