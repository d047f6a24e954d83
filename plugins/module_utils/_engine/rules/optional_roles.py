"""Rules about the optional roles that keep guard: the fence, the recorder, the audit rules and the timer."""

from __future__ import annotations

from collections.abc import Iterator

from ..base import names
from ..base.text import counted, listed
from ..model.node import Fence
from ..model.remedies import by_hand, by_owner
from ..model.results import INFO, WARNING
from ..ownership.accounts import account_of
from ..ownership.facts import Facts
from .base import Hit, harden_with, rule


@rule(
    "signal-fence-inactive",
    WARNING,
    cause="The signal fence is installed, but the kernel is not running it, so a payload can kill its pilot again.",
    remedy=harden_with("signal_fence"),
)
def signal_fence_inactive(facts: Facts) -> Iterator[Hit]:
    if facts.optional_roles.fence and not facts.optional_roles.fence.attached:
        yield Hit("the signal fence is installed, but not attached")


def _about_signals(facts: Facts, fence: Fence, blocked: bool, verb: str, subject: str) -> Iterator[Hit]:
    by_account = {}
    for count in sorted(fence.counts, key=lambda count: -count.signals):
        if count.blocked == blocked:
            by_account[account_of(facts.node, count.uid).name] = count.signals
    if by_account:
        senders = listed(f"{signals:,} from {name}" for name, signals in by_account.items())
        summary = f"the fence {verb} {counted(sum(by_account.values()), 'signal')}: {senders}"
        yield Hit(summary, subject, evidence={"blocked": blocked, "by_account": by_account})


@rule(
    "signals-fenced",
    INFO,
    cause="Since it was loaded, the fence has seen signals from inside a PID namespace to processes outside it.",
    remedy=by_owner(
        "Ask those accounts' owners to start each payload with setsid. The count starts anew with a reboot."
    ),
)
def signals_fenced(facts: Facts) -> Iterator[Hit]:
    fence = facts.optional_roles.fence
    if fence:
        yield from _about_signals(facts, fence, blocked=True, verb="blocked", subject="blocked")
        yield from _about_signals(facts, fence, blocked=False, verb="would have blocked", subject="observed")


@rule(
    "signal-recorder-inactive",
    WARNING,
    cause="The recorder of signals is installed, but its service is not running, so explain cannot name a sender.",
    remedy=harden_with("signal_recorder"),
)
def signal_recorder_inactive(facts: Facts) -> Iterator[Hit]:
    if facts.optional_roles.recorder_runs is False:
        yield Hit(f"{names.RECORDER_SERVICE} is not running")


@rule(
    "signal-audit-inactive",
    WARNING,
    cause="The audit rules for SIGKILL are installed, but nothing is recorded, so explain cannot name a sender.",
    remedy=harden_with("signal_audit"),
)
def signal_audit_inactive(facts: Facts) -> Iterator[Hit]:
    audit = facts.optional_roles.signal_audit
    if audit is None:
        return
    if not audit.recording:
        yield Hit("auditd is not running, or auditing is off", remedy=by_hand("Start auditd."))
    elif audit.tasks_exempt:
        yield Hit(
            "the site's rule '-a never,task' exempts all processes",
            remedy=by_hand("Remove that rule from /etc/audit/rules.d, and reboot once the node is empty."),
        )
    elif not audit.loaded_rules:
        remedy = None
        if audit.immutable:
            remedy = by_hand("The rules are immutable. Reboot once the node is empty.")
        yield Hit("the audit rules for SIGKILL are installed, but not loaded", remedy=remedy)


@rule(
    "watch-inactive",
    WARNING,
    cause="The watch is installed, but its timer or its guard is stopped, or its last run failed.",
    remedy=harden_with("watch"),
)
def watch_inactive(facts: Facts) -> Iterator[Hit]:
    state = facts.optional_roles.watch
    if state == "stopped":
        yield Hit(f"{names.WATCH_TIMER} is not running")
    elif state not in (None, "success"):
        summary = f"the last run of {names.WATCH_SERVICE} failed ({state})"
        yield Hit(summary, remedy=by_hand(f"See journalctl -u {names.WATCH_SERVICE}."))
    if facts.optional_roles.guard_runs is False:
        yield Hit(f"{names.GUARD_SERVICE} is not running, so failing jobs do not close the node", "guard")
