"""The counters of job ends: each run of a job counts once."""

import itertools
import random

import pytest
from _engine.base.stored import JOB_ENDS
from _engine.watch import history_reader
from _engine.watch.job_ends import count_job_ends

HISTORY = "/log/startd_history"
CLUSTERS = itertools.count(1)
GOOD = "JobPid = 7\nJobDuration = 900\nRemoteWallClockTime = 901\nExitCode = 0"
BRIEF = "JobPid = 7\nJobDuration = 1\nRemoteWallClockTime = 2\n"
SIGKILL = "\nExitBySignal = true\nExitSignal = 9"


def ad(attributes=GOOD):
    return f"{attributes}\nCompletionDate = 1000\n*** Offset = 0 ClusterId = {next(CLUSTERS)}\n"


class History:
    def __init__(self, node):
        node.configure(f"STARTD_HISTORY = {HISTORY}")
        self.node, self.texts, self.config = node, node.files.texts, node.facts().node.config
        self.rotations = itertools.count(20270101)

    def write(self, text):
        self.texts[HISTORY] = self.texts.get(HISTORY, "") + text

    def rotate(self):
        self.texts[f"{HISTORY}.{next(self.rotations)}T000000"] = self.texts.pop(HISTORY, "")

    def counted(self):
        counts = count_job_ends(self.node.system, self.config)
        return counts and {cause: count for cause, count in counts.items() if count}


@pytest.fixture
def history(node):
    history = History(node)
    history.write(ad())
    history.rotate()
    history.write(ad())
    assert history.counted() == {}
    return history


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        (GOOD, "exited"),
        (GOOD + "\nExitCode = 3", "exited"),
        (BRIEF + "ExitCode = 0", "exited"),
        ("RemoteWallClockTime = 1", "not-started"),
        (BRIEF + SIGKILL, "died-at-once"),
        (BRIEF + "ExitCode = 127", "died-at-once"),
        (BRIEF + "ExitCode = 3", "exited-at-once"),
        (GOOD + SIGKILL, "killed"),
        (GOOD + SIGKILL + "\nBadputCausedByDraining = true", "stopped"),
        (BRIEF + "ExitBySignal = true\nExitSignal = 15", "stopped"),
        (GOOD + "\nInteractiveJob = true", "unknown"),
    ],
)
def test_each_kind_of_end_has_its_cause(history, attributes, cause):
    history.write(ad(attributes))
    assert [history.counted(), history.counted()] == [{cause: 1}] * 2


@pytest.mark.parametrize("room", [300, 1 << 20])
@pytest.mark.parametrize("seed", range(5))
def test_each_run_counts_once_whenever_the_history_is_rotated_or_read(history, monkeypatch, seed, room):
    monkeypatch.setattr(history_reader, "_MOST_AT_ONCE", room)
    chance = random.Random(seed)
    for written in range(1, 41):
        text = ad()
        cut = chance.randrange(len(text))
        history.write(text[:cut])
        if chance.random() < 0.3:
            assert history.counted().get("exited", 0) < written
        history.write(text[cut:])
        if chance.random() < 0.2:
            history.rotate()
    assert [history.counted() for _ in range(25)][-1] == {"exited": 40}


def test_a_history_that_was_removed_is_read_from_its_start_and_its_rotations_are_not(history):
    history.texts[HISTORY] = ad() + ad() + ad()
    assert history.counted() == {"exited": 3}


def test_a_rotation_during_the_read_counts_nothing_twice(history, monkeypatch):
    history.write(ad())
    read_all = history_reader._read_all

    def rotated_first(*arguments):
        history.rotate()
        history.write(ad())
        return read_all(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(history_reader, "_read_all", rotated_first)
        history.counted()
    assert history.counted() == {"exited": 2}


def test_what_is_no_history_holds_nothing_up(history, monkeypatch):
    monkeypatch.setattr(history_reader, "_MOST_AT_ONCE", 300)
    history.write("\0" * 900 + ad())
    assert [history.counted() for _ in range(5)][-1] == {"exited": 1}


def test_a_damaged_file_starts_at_zero_and_a_later_releases_stays(history):
    history.write(ad())
    history.texts[JOB_ENDS] = "{"
    assert history.counted() == {}
    history.texts[JOB_ENDS] = '{"format": 2}'
    assert (history.counted(), history.texts[JOB_ENDS]) == (None, '{"format": 2}')


def test_on_a_full_disk_there_is_no_figure_and_nothing_is_lost(history):
    history.write(ad())
    history.node.files.full = ("/var/lib/roost",)
    assert history.counted() is None
    history.node.files.full = ()
    assert history.counted() == {"exited": 1}


def test_without_a_history_there_is_no_figure(node):
    assert count_job_ends(node.system, node.facts().node.config) is None
