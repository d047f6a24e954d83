"""What only a role or explain can find. The audit does not evaluate these."""

from ..model.remedies import by_hand, by_playbook
from ..model.results import WARNING
from .base import Rule

setting_refused = Rule(
    "setting-refused",
    WARNING,
    "A role left a setting out, because it would break or limit jobs on this node, or cannot work here.",
    by_hand("The summary says what is in the way."),
)
setting_unproven = Rule(
    "setting-unproven",
    WARNING,
    "No probe job could be run, so the role installed nothing and took nothing back. As info: it awaits a real job.",
    by_playbook("harden", "Remove what stops the probe, and run {playbook} again."),
)
setting_changes_outcomes = Rule(
    "setting-changes-outcomes",
    WARNING,
    "The site has asked for a setting with which some jobs end in another way than without it.",
    by_playbook(
        "revert",
        "If that is not wanted, unset roost_pid_namespaces_enabled and run {playbook} with {argument}.",
        roost_revert_roles="pid_namespaces",
    ),
)
action_refused = Rule(
    "action-refused",
    WARNING,
    "A reconfig, a reload or a reopening was left out, because it could have cost jobs or activated others' edits.",
    by_hand("Each has its own remedy."),
)
ledger_lost = Rule(
    "ledger-lost",
    WARNING,
    "A role's files were on the node and not in its ledger. They were found by their marks and put back on record.",
    by_hand("Arguments set through grubby and lingering that was turned off leave no mark: check those by hand."),
)
job_died = Rule(
    "job-died",
    WARNING,
    "explain found jobs that were killed or could not start. There is one finding for each cause.",
    by_hand("Each exit has its own advice."),
)
REFUSALS = (setting_refused.id, action_refused.id)
"""Each of their findings has a remedy of its own."""
OF_ROLES = (setting_refused, setting_unproven, setting_changes_outcomes, action_refused, ledger_lost)
"""The subject of each of their findings begins with its role."""
RULES = (*OF_ROLES, job_died)
