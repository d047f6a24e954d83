import json
import random

import pytest
from _engine.base.text import as_json
from _engine.rollout.soak_decision import Decision, Lately, Look, Terms, decide, terms_of, wants_comparison

from tools import soaks

ACCEPT, WAIT, OVERDUE, REJECT = Decision.ACCEPT, Decision.WAIT, Decision.OVERDUE, Decision.REJECT
LATER = Terms(jobs=3, timeout=100)
CANARY = LATER._replace(is_canary=True)
PILOT = {"pilot": (100, 0)}


def look(before, now, seconds=10, quiet=0, **more):
    """As the controller gets it."""
    sent = Look(seconds, now, now, before, seconds, quiet, "died at once on signal 9", **more)
    return Look(**json.loads(json.dumps(as_json(sent._asdict()))))


@pytest.mark.parametrize(
    ("before", "now", "later", "canary"),
    [
        (PILOT, {}, WAIT, WAIT),
        (PILOT, {"pilot": (3, 0)}, ACCEPT, WAIT),
        (PILOT, {"pilot": (10, 0)}, ACCEPT, ACCEPT),
        (PILOT, {"pilot": (9, 1)}, ACCEPT, WAIT),
        (PILOT, {"pilot": (3, 4)}, WAIT, WAIT),
        (PILOT, {"pilot": (3, 27)}, REJECT, REJECT),
        ({"pilot": (9, 0)}, {"pilot": (0, 6)}, WAIT, REJECT),
        ({"pilot": (70, 30)}, {"pilot": (28, 12)}, ACCEPT, ACCEPT),
        ({"pilot": (70, 30)}, {"pilot": (3, 9)}, WAIT, WAIT),
        ({**PILOT, "bob": (0, 50)}, {"pilot": (10, 0), "bob": (0, 500)}, ACCEPT, ACCEPT),
        (PILOT, {"pilot": (16, 0), "newcomer": (0, 500)}, ACCEPT, ACCEPT),
        ({**PILOT, "bob": (50, 0)}, {"pilot": (90, 0), "bob": (0, 20)}, REJECT, REJECT),
        ({}, {"pilot": (10, 0)}, ACCEPT, ACCEPT),
        ({}, {"pilot": (30, 270)}, WAIT, WAIT),
        ({}, {f"user{n}": (0, 20) for n in range(10)}, REJECT, REJECT),
    ],
)
def test_before_the_timeout(before, now, later, canary):
    assert [decide(look(before, now), terms).decision for terms in (LATER, CANARY)] == [later, canary]


def test_the_words_of_a_harm():
    assert decide(look(PILOT, {"pilot": (3, 27)}), LATER).reason == (
        "27 of 30 real jobs of pilot failed after the change, against 0 of 100 before it; most died at once on signal 9"
    )


@pytest.mark.parametrize(
    ("before", "now", "later", "canary"),
    [
        (PILOT, {}, ACCEPT, ACCEPT),
        (PILOT, {"pilot": (0, 1)}, ACCEPT, ACCEPT),
        (PILOT, {"pilot": (0, 4)}, OVERDUE, OVERDUE),
        (PILOT, {"pilot": (3, 3)}, ACCEPT, OVERDUE),
        (PILOT, {"newcomer": (0, 50)}, ACCEPT, ACCEPT),
        ({}, {"alice": (0, 26), "bob": (0, 26)}, OVERDUE, OVERDUE),
    ],
)
def test_after_the_timeout_once_failures_have_ceased(before, now, later, canary):
    verdicts = [decide(look(before, now, seconds=200, quiet=150), terms) for terms in (LATER, CANARY)]
    assert [verdict.decision for verdict in verdicts] == [later, canary]
    has_many_failures = any(failed > 2 for _, failed in now.values())
    assert ["failed after the change" in verdict.reason for verdict in verdicts] == [has_many_failures] * 2


def test_no_timeout_accepts_a_node_while_failures_pile_up():
    assert decide(look(PILOT, {"pilot": (5, 3)}, seconds=10**4), LATER).decision is WAIT
    without_past = [decide(look({}, {"pilot": (30, 270)}, seconds), LATER).decision for seconds in (200, 400)]
    assert without_past == [WAIT, OVERDUE]


def test_a_doubt_that_no_number_of_jobs_can_settle_does_not_wait_for_ever():
    assert decide(look({"pilot": (86, 14)}, {"pilot": (700, 300)}), LATER).decision is ACCEPT
    assert decide(look({"pilot": (3, 0)}, {"pilot": (30, 270)}), LATER).decision is OVERDUE


def test_a_soak_that_is_required_or_turned_off():
    late = look(PILOT, {"pilot": (2, 0)}, seconds=200)
    assert decide(late, LATER._replace(required=True)).decision is OVERDUE
    assert decide(look(PILOT, {"pilot": (3, 0)}, seconds=200), CANARY._replace(required=True)).decision is ACCEPT
    assert decide(look(PILOT, {"pilot": (0, 99)}), Terms(jobs=0)).decision is ACCEPT


def test_a_canary_waits_while_good_jobs_come_unless_the_site_has_set_a_timeout():
    slow = look(PILOT, {"pilot": (4, 0)}, seconds=5000)._replace(seconds_since_good=50)
    patient = CANARY._replace(follows_the_jobs=True)
    assert [decide(slow, terms).decision for terms in (patient, CANARY)] == [WAIT, ACCEPT]
    assert decide(slow._replace(seconds=10**5), patient) == (
        ACCEPT,
        "4 good jobs cannot rule out that the change fails others",
    )


def test_jobs_without_a_cgroup():
    assert decide(look({}, {}, jobs_outside=["job 1.0", "job 2.0"]), LATER) == (
        REJECT,
        "after the change, job 1.0, job 2.0 got no cgroup",
    )
    assert decide(look({}, {"a": (3, 0)}, jobs_outside=["job 1.0"]), LATER).decision is ACCEPT
    assert decide(look({}, {}, seconds=200, jobs_outside=["job 1.0"]), LATER).decision is OVERDUE


def beside(*nodes):
    return terms_of(3, 100, False, True, [], [Lately(1, runs) for runs in nodes])


def test_an_account_that_goes_bad_on_every_node_is_not_the_changes_doing():
    seen = look({**PILOT, "bob": (50, 0)}, {"pilot": (10, 0), "bob": (0, 20)})
    bad, well = {"bob": (0, 10)}, {"bob": (10, 0)}
    assert (wants_comparison(seen), wants_comparison(look(PILOT, {"pilot": (9, 1)}))) == (True, False)
    assert decide(seen, beside(bad, bad, well)).decision is ACCEPT
    assert decide(seen, beside(well, well)).decision is REJECT
    assert decide(seen, beside(bad, well)).decision is REJECT


def test_other_nodes_are_the_baseline_of_a_node_without_a_past():
    verdict = decide(look({}, {"pilot": (3, 27)}), beside({"pilot": (10, 0)}))
    assert (verdict.decision, "against 0 of 10 before it or on other nodes" in verdict.reason) == (REJECT, True)


@pytest.mark.parametrize(
    ("gaps", "required", "timeouts"),
    [
        ([None], False, [0, 0]),
        ([None], True, [1800, 1800]),
        ([None, 1, 10, 99], False, [150, 360]),
        ([9000], False, [1800, 7200]),
    ],
)
def test_the_default_timeout_follows_the_pool(gaps, required, timeouts):
    pool = [Lately(gap) for gap in gaps]
    terms = [terms_of(3, None, required, is_canary, pool, []) for is_canary in (False, True)]
    assert ([one.timeout for one in terms], terms[0].soaks) == (timeouts, timeouts[0] > 0)


def sites(count, rate=None):
    """A small simulation. make bench ARGS=judge runs the whole."""
    chance = random.Random(1)
    return [(chance, soaks.site_of(chance, accounts, rate)) for accounts in (1, 50) * (count // 2)]


def test_a_change_that_fails_half_of_the_good_jobs_stops_at_the_canary():
    decisions = [soaks.soak(*site, soaks.Trouble(0.5), is_canary=True).decision for site in sites(100)]
    assert decisions.count(REJECT) >= 99


def test_a_harmless_change_halts_no_rollout():
    for site in sites(10):
        assert [one.decision for one in soaks.harmless_rollout(*site, nodes=100)] == [ACCEPT] * 100


def test_nodes_whose_jobs_have_always_failed_often_have_no_finding():
    assert [soaks.audit_of_a_healthy_node(*site) for site in sites(100, rate=0.3)] == [None] * 100
