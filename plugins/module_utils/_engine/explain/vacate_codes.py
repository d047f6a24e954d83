"""HTCondor's codes for why a job was vacated. From 24.3 on, the starter is told them too."""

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
