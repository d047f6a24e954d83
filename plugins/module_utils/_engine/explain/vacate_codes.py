"""HTCondor's codes for why a job was vacated or held. From 24.3 on, the starter is told why it is vacated."""

NOT_GIVEN = 0
CLAIM_DEACTIVATED = 1009
"""The submit side took the job back."""
BY_ADMINISTRATOR = 1010
PREEMPT_EXPRESSION = 1011
STARTD_SHUTDOWN = 1013
DRAINING = 1014
PREEMPTED_BY_ANOTHER_JOB = 1018

BY_SUBMITTER = (CLAIM_DEACTIVATED, 1017)
UNSPECIFIC = (NOT_GIVEN, 1023)
"""These do not say who wanted the job stopped."""

FAILED_START_HOLD_CODES = (6, 7, 8, 9, 10, 14, 19, 23, 35, 43, 45, 48, 49)
# From 1026 on they are the startd's reasons to refuse a job, for all of which older releases give 1006.
FAILED_START_VACATE_CODES = (1003, 1006, 1020, 1021, 1024, *range(1026, 1037))
