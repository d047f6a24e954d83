"""A lead needs a baseline, and its two events in the right order."""

import random

import pytest

from cases import explained

pytestmark = pytest.mark.usefixtures("utc")

NOON = 1772366400
KILLED, DONE = "signal=9", "status=0"


def leads(jobs, more=()):
    """Each job is its start, its end, how it ended and perhaps its account. Each has a slot of its own."""
    files = {}
    for number, (began, ended, how, *account) in enumerate(jobs, 1):
        first = (
            "** condor_starter (CONDOR_STARTER) STARTING UP",
            f"Starting a VANILLA universe job with ID: {number}.0",
            f"Running job as user {account[0] if account else 'alice'}",
            *more,
            f"Create_Process succeeded, pid={1000 + number}",
        )
        last = (
            f"Process exited, pid={1000 + number}, {how}",
            "All jobs have exited... starter exiting",
            f"**** condor_starter (condor_STARTER) pid {number} EXITING WITH STATUS 0",
        )
        lines = [(began, line) for line in first] + [(ended, line) for line in last]
        files[f"StarterLog.slot{number}"] = "".join(f"{NOON + at} (pid:{number}) {line}\n" for at, line in lines)
    return [one["summary"] for one in explained(files)["patterns"]]


def rounds(count, *jobs):
    return [(began + 1000 * n, ended + 1000 * n, *rest) for n in range(count) for began, ended, *rest in jobs]


def test_deaths_that_follow_an_end_again_and_again():
    (lead,) = leads(rounds(3, (0, 100, DONE), (20, 101, KILLED)))
    assert lead.startswith("3 of 3 deaths of alice's jobs on signal 9 came within 10 s of the end of another job")
    assert "(2.0 after 1.0, 4.0 after 3.0, 6.0 after 5.0). Look for a clean-up that kills by account." in lead


@pytest.mark.parametrize(
    "jobs",
    [
        pytest.param(rounds(1, (0, 500, DONE), (0, 501, KILLED)), id="one death"),
        pytest.param(rounds(1, (0, 500, DONE), *[(0, 501, KILLED)] * 7), id="one blow"),
        pytest.param(rounds(5, (0, 101, DONE), (20, 100, KILLED)), id="the death comes first"),
        pytest.param(rounds(5, (0, 70, DONE), (20, 100, KILLED)), id="long after"),
        pytest.param(rounds(5, (0, 100, DONE, "bob"), (20, 101, KILLED)), id="another account"),
        pytest.param(rounds(5, (0, 100, DONE), (20, 101, KILLED), (0, 104, DONE)), id="a third job survives"),
        pytest.param(rounds(5, (0, 100, DONE), (100, 103, KILLED)), id="the slot's next job"),
        pytest.param(rounds(5, (5, 101, KILLED), *[(n, n + 9, DONE) for n in range(0, 91, 9)]), id="ends all the time"),
    ],
)
def test_what_gives_no_lead(jobs):
    assert leads(jobs) == []


@pytest.mark.parametrize("seed", range(5))
def test_payloads_that_kill_their_own_group_on_a_busy_node(seed):
    chance, jobs = random.Random(seed), []
    for _ in range(4):
        now = 0
        while now < 400:
            ended = now + chance.randint(2, 60)
            jobs.append((now, ended, KILLED if chance.random() < 0.3 else DONE))
            now = ended + 1
    assert leads(jobs) == []


def test_tracking_by_login_needs_no_baseline_but_the_right_order():
    by_login = ['Tracking process family by login "alice"']
    (lead,) = leads([(0, 100, DONE), (20, 101, KILLED)], by_login)
    assert lead.endswith("HTCondor tracked them by login.")
    assert leads([(0, 101, DONE), (20, 100, KILLED)], by_login) == []
