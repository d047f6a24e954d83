"""What only a role or explain can find. The audit does not evaluate these."""

from __future__ import annotations

from .base import WARNING, Rule

setting_refused = Rule(
    "setting-refused",
    WARNING,
    "A role left a setting out, because it would break jobs on this node or cannot work here.",
    "The summary says what is in the way.",
    lambda _: (),
)
setting_unproven = Rule(
    "setting-unproven",
    WARNING,
    "No probe job could be run, so the role installed nothing and took nothing back.",
    "Remove what stops the probe, and run roost.htcondor.harden again.",
    lambda _: (),
)
job_died = Rule(
    "job-died",
    WARNING,
    "explain found jobs that were killed or could not start. There is one finding for each cause.",
    "Each exit has its own advice.",
    lambda _: (),
)
RULES = (setting_refused, setting_unproven, job_died)
