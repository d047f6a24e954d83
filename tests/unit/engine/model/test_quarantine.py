"""When a node refuses an account's jobs, and when it takes them again."""

import random

import pytest
from _engine.model.judge import Tally
from _engine.model.node import EndedRun
from _engine.model.quarantine import FIRST_PAUSE, LONGEST_PAUSE, Case, Jobs, Peers, moves

NOW = 1_000_000
HEALTHY_POOL = Peers(nodes=9, failing=0, running=5)


def runs(pattern, ending=NOW - 1):
    """A dot is a good run, and an x one that died at once. They are a second apart."""
    return [
        EndedRun(ending - len(pattern) + number, "", "slot1", 1, "died at once" if mark == "x" else None)
        for number, mark in enumerate(pattern)
    ]


def case(phase, age=100, **more):
    return Case(phase, NOW - 5000, NOW - age, "why", Tally(good=50), **more)


def steps(jobs, cases=None, peers=HEALTHY_POOL):
    by_account = {name: one if isinstance(one, Jobs) else Jobs(runs(one)) for name, one in jobs.items()}
    return {name: move.step for name, move in moves(cases or {}, by_account, lambda _: peers, NOW).items()}


@pytest.mark.parametrize(
    ("jobs", "refused"),
    [
        ({"a": "." * 200 + "x" * 5}, "a"),
        ({"a": "." * 12 + "x" * 12}, "a"),
        ({"a": "." * 200 + "x" * 4}, ""),
        ({"a": "x" * 300}, ""),
        ({"a": "xx." * 60 + "x" * 8}, ""),
        ({"a": "." * 200 + "x..." * 20}, ""),
        ({"a": "x" * 5, "b": "x" * 5}, "ab"),
        ({"a": "x" * 5, "b": "x" * 5, "c": ".."}, ""),
        ({"a": "xx." * 30 + "x" * 5, "b": "x" * 5}, ""),
        ({"a": "." * 50 + "x" * 300, "b": "." * 50 + "x", "c": "xxx"}, "a"),
    ],
)
def test_whose_jobs_are_refused(jobs, refused):
    assert steps(jobs) == dict.fromkeys(refused, "refuse")


def test_old_failures_refuse_nothing():
    assert steps({"a": Jobs(runs("." * 200 + "x" * 50, ending=NOW - 700))}) == {}
    assert steps({"a": Jobs(runs("." * 200 + "x" * 50, ending=NOW - 5000) + runs("x"))}) == {}


def test_jobs_that_may_yet_do_well_count_against_a_few_that_failed():
    assert steps({"a": Jobs(runs("." * 40 + "x" * 5), young=runs("." * 60))}) == {}


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.6])
def test_an_account_that_fails_as_it_always_has_is_hardly_ever_refused(rate):
    chance = random.Random(rate)
    pattern = "".join("x" if chance.random() < rate else "." for _ in range(1500))
    failures = [end for end in range(200, len(pattern)) if pattern[end - 1] == "x"]
    assert sum(bool(steps({"a": pattern[max(0, end - 400) : end]})) for end in failures) == 0


def test_the_pause_ends_also_if_the_clock_was_set_back():
    for age, step in ((FIRST_PAUSE - 1, {}), (FIRST_PAUSE, {"a": "try"}), (-500, {"a": "try"})):
        assert steps({}, {"a": case("refused", age)}) == step


@pytest.mark.parametrize(
    ("jobs", "step"),
    [
        (Jobs(runs("x" * 30, ending=NOW - 200)), None),
        (Jobs(runs("x")), "refuse-again"),
        (Jobs(runs("x"), young=runs("..")), None),
        (Jobs(runs(".")), "return"),
        (Jobs(runs("."), young=runs(".", ending=NOW - 30)), None),
        (Jobs(runs("x.")), None),
        (Jobs(runs("x...")), "return"),
        (Jobs(hung_on="/cvmfs/x"), "refuse-again"),
    ],
)
def test_a_trial(jobs, step):
    assert steps({"a": jobs}, {"a": case("on-trial")}).get("a") == step


def test_one_failure_ends_no_trial_of_an_account_that_often_fails():
    usual = case("on-trial")._replace(baseline=Tally(good=30, failed=20))
    assert (steps({"a": "x"}, {"a": usual}), steps({"a": "xxx"}, {"a": usual})) == ({}, {"a": "refuse-again"})


@pytest.mark.parametrize(
    ("earlier", "pause"),
    [
        (case("on-trial", pause=60), 120),
        (case("on-trial", pause=LONGEST_PAUSE), LONGEST_PAUSE),
        (case("over", pause=60), 120),
        (case("over", age=4000, pause=60), FIRST_PAUSE),
    ],
)
def test_the_pause_doubles_up_to_its_limit_and_also_after_a_relapse(earlier, pause):
    assert moves({"a": earlier}, {"a": Jobs(runs("x" * 9))}, lambda _: None, NOW)["a"].case.pause == pause


def test_the_failures_of_a_quarantine_that_is_over_count_no_more():
    past = runs("." * 50 + "x" * 50, ending=NOW - 200)
    assert steps({"a": Jobs(past + runs("x"))}, {"a": case("over")}) == {}


@pytest.mark.parametrize(
    ("peers", "failed_trials", "is_let_through"),
    [
        (HEALTHY_POOL, 9, False),
        (Peers(9, 1, 0), 9, False),
        (Peers(999, 5, 400), 9, False),
        (Peers(999, 5, 1), 1, True),
        (Peers(1, 1, 0), 1, True),
        (Peers(1, 1, 0), 0, False),
        (Peers(0, 0, 0), 2, False),
        (Peers(0, 0, 0), 3, True),
        (None, 9, False),
    ],
)
def test_jobs_that_fail_wherever_they_run_are_let_through(peers, failed_trials, is_let_through):
    cases = {"a": case("refused", age=1, failed_trials=failed_trials)}
    assert steps({}, cases, peers) == ({"a": "let-through"} if is_let_through else {})


def test_but_not_while_everybodys_fail_or_jobs_hang():
    refused, everywhere = case("refused", age=1, failed_trials=5), Peers(9, 9, 0)
    assert steps({}, {"a": refused, "b": refused}, everywhere) == {}
    assert steps({"c": "."}, {"a": refused, "b": refused}, everywhere) == dict.fromkeys("ab", "let-through")
    assert steps({}, {"a": refused._replace(hangs=True)}, everywhere) == {}


@pytest.mark.parametrize(
    ("pattern", "age", "peers", "step"),
    [
        ("x" * 9, 100, Peers(9, 9, 0), None),
        ("x" * 9, 100, HEALTHY_POOL, "refuse-again"),
        ("xxx.....", 100, Peers(9, 9, 0), "return"),
        ("", 700, Peers(9, 9, 0), "try"),
    ],
)
def test_while_they_are_let_through(pattern, age, peers, step):
    assert steps({"a": pattern}, {"a": case("let-through", age, failed_trials=1)}, peers).get("a") == step


def test_jobs_that_hang_need_no_past_and_keep_the_node_closed_while_they_hang():
    hanging = {"a": Jobs(hung_on="/cvmfs/x")}
    assert (steps(hanging), steps(hanging, {"a": case("refused", age=9000)})) == ({"a": "refuse"}, {})
