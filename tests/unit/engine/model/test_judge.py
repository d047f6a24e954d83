import math

import pytest
from _engine.model.judge import Tally, judge
from hypothesis import given
from hypothesis import strategies as st

TALLIES = st.builds(Tally, st.integers(0, 10**6), st.integers(0, 10**6))


def worse(now, baseline):
    return judge({"a": Tally(*now)}, {"a": Tally(*baseline)}).worse


def log_beta(a, b):
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@pytest.mark.parametrize("baseline", [Tally(9, 0), Tally(70, 30), Tally(2, 5)])
def test_the_odds_are_fair_where_nothing_has_changed(baseline):
    """Their mean over all outcomes is then 1. The bound on false alarms rests on that."""
    a, b, runs, mean = 0.5 + baseline.failed, 1 + baseline.good, 25, 0
    for failed in range(runs + 1):
        chance = math.comb(runs, failed) * math.exp(log_beta(a + failed, b + runs - failed) - log_beta(a, b))
        mean += chance * judge({"a": Tally(runs - failed, failed)}, {"a": baseline}).half_lost
    assert mean == pytest.approx(1)


def test_failures_count_against_what_is_usual():
    assert worse((1, 9), (100, 0)) > 10**9
    assert worse((1, 9), (10, 90)) < 1
    assert worse((70, 30), (70, 30)) < 1


def test_an_odd_job_or_two_prove_nothing():
    assert worse((0, 2), (10**6, 0)) == 1


def test_an_account_without_a_baseline_proves_nothing_alone():
    assert worse((0, 10**5), (2, 0)) <= 30
    assert judge({f"user{n}": Tally(0, 50) for n in range(8)}, {}).worse > 10**6


def test_a_change_in_the_mix_of_accounts_is_no_harm():
    baseline = {"careful": Tally(100, 0), "careless": Tally(2, 8)}
    assert judge({"careful": Tally(3, 0), "careless": Tally(20, 80)}, baseline).worse < 1


def test_small_accounts_add_up_and_one_account_is_not_lost_among_many():
    baseline = {f"user{n}": Tally(20, 0) for n in range(50)}
    assert judge(dict.fromkeys(baseline, Tally(1, 1)), baseline).worse > 10**9
    odds = judge({**dict.fromkeys(baseline, Tally(9, 0)), "user7": Tally(0, 20)}, baseline)
    assert (odds.worse > 10**6, odds.worst_first) == (True, ["user7"])


def test_each_good_job_halves_the_odds_that_half_are_lost():
    assert judge({"a": Tally(5, 0), "b": Tally(3, 0)}, {}).half_lost == pytest.approx(1 / 256)


@given(TALLIES, TALLIES)
def test_any_counts_give_odds(now, baseline):
    odds = judge({"a": now}, {"a": baseline})
    assert math.isfinite(odds.worse + odds.half_lost)
