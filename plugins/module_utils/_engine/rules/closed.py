"""Rules about a node that takes no new jobs, because of a hold."""

from __future__ import annotations

from collections.abc import Iterator

from ..base.text import counted, listed
from ..model.holds import Hold, Owner
from ..model.remedies import by_playbook
from ..model.results import CRITICAL, WARNING
from ..ownership.facts import Facts
from .base import Hit, harden_with, rule
from .managed import CLOSE_AGAIN, ROLL_OUT_AGAIN


def _holds_of(facts: Facts, owner: Owner) -> list[Hold]:
    return [hold for hold in facts.managed.holds if hold.owner == owner]


def _with_jobs(facts: Facts, hold: Hold) -> str:
    labels = [job.label for job in facts.jobs]
    if not labels:
        return f"{hold.text}; no job is running"
    return f"{hold.text}; {counted(len(labels), 'job')} still running: {listed(labels)}"


@rule(
    "closed-by-hand",
    WARNING,
    cause="A person has closed the node to new jobs. It is critical if the files that close it have gone.",
    remedy=by_playbook("open", "When the node is mended, run {playbook}."),
)
def closed_by_hand(facts: Facts) -> Iterator[Hit]:
    for hold in _holds_of(facts, "person"):
        if hold.in_force:
            yield Hit(_with_jobs(facts, hold))
        else:
            summary = f"it may take jobs, as its files have gone or changed, although it was {hold.text}"
            yield Hit(summary, severity=CRITICAL, remedy=CLOSE_AGAIN)


@rule(
    "closed-for-rollout",
    WARNING,
    cause="A rollout has closed the node to new jobs and has not reopened it yet.",
    remedy=ROLL_OUT_AGAIN,
)
def closed_for_rollout(facts: Facts) -> Iterator[Hit]:
    for hold in _holds_of(facts, "rollout"):
        yield Hit(_with_jobs(facts, hold))


@rule(
    "quarantined",
    WARNING,
    cause="The node refuses the jobs of some accounts, because it has been swallowing them or they hang on a mount.",
    remedy=by_playbook(
        "explain",
        "Run {playbook} on the node. Its administrator has to correct what that names. The node then comes back by "
        "itself.",
    ),
)
def quarantined(facts: Facts) -> Iterator[Hit]:
    for hold in _holds_of(facts, "quarantine"):
        if hold.in_force:
            yield Hit(_with_jobs(facts, hold))
        else:
            summary = f"it takes all jobs, as its START lacks the quarantine's clause, although it was {hold.text}"
            yield Hit(summary, remedy=harden_with("watch"))


HOLD_RULES = (closed_by_hand.id, closed_for_rollout.id, quarantined.id)
