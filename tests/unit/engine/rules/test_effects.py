"""Which finding follows from which."""

import pytest
from _engine.model.remedies import by_hand
from _engine.rules.base import Hit
from _engine.rules.catalog import RULES
from _engine.rules.effects import with_causes

BY_ID = {rule.id: rule for rule in RULES}


def found(rule, subject="", **hit):
    return BY_ID[rule].finding(Hit("planted", subject, **hit))


NO_LIMIT = found("memory-unenforced", "jobs", pids=[7])
NOT_OFFERED = found("controller-missing", "/", remedy=by_hand("Look on the host."))
NO_DELEGATION = found("delegation-off", evidence={"running": "no"})


def linked(effect, *others, all_was_seen=True):
    by_rule = {}
    for finding in (effect, *others):
        by_rule.setdefault(finding["rule"], []).append(finding)
    return with_causes(by_rule, all_was_seen)[0][0]


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([NO_DELEGATION, NOT_OFFERED], NOT_OFFERED),
        ([found("controller-missing", "/system.slice"), NO_DELEGATION], NO_DELEGATION),
        ([NOT_OFFERED, found("controller-disabled")], found("controller-disabled")),
        ([found("job-outside-cgroup", pids=[7]), found("cgroup-read-only")], found("cgroup-read-only")),
        ([found("job-outside-cgroup", pids=[7])], found("job-outside-cgroup")),
    ],
)
def test_a_missing_limit_gets_the_remedy_of_its_deepest_cause(others, cause):
    effect = linked(NO_LIMIT, *others)
    assert (effect["evidence"]["follows_from"], effect["fix"]) == (cause["rule"], cause["fix"])
    assert cause["remedy"] in effect["remedy"]


@pytest.mark.parametrize(
    "other",
    [
        found("delegation-off", evidence={"running": "yes"}),
        found("controller-missing", "/", severity="warning"),
        found("job-outside-cgroup", pids=[8]),
    ],
)
def test_what_cannot_take_this_limit_away_is_no_cause_and_harden_is_not_advised(other):
    effect = linked(NO_LIMIT, other)
    assert (effect["evidence"], effect["fix"]["playbooks"]) == ({}, ["audit"])


def test_a_node_that_was_not_seen_whole_is_not_said_to_have_sound_settings():
    assert linked(NO_LIMIT, all_was_seen=False) == NO_LIMIT


@pytest.mark.parametrize(
    ("effect", "its_cause", "another"),
    [
        (
            found("stale-cgroup", cgroup="/a"),
            found("orphan-process", cgroup="/a"),
            found("orphan-process", cgroup="/b"),
        ),
        (found("process-stuck", pids=[1, 2]), found("mount-hung", pids=[1, 2, 3]), found("mount-hung", pids=[1])),
    ],
)
def test_an_effect_follows_only_from_the_finding_about_the_same_thing(effect, its_cause, another):
    assert linked(effect, its_cause)["evidence"] == {"follows_from": its_cause["rule"]}
    assert linked(effect, another) == effect
