"""The defaults of the options that are numbers. Times are in seconds."""

TIMEOUT = 60
ROLE_TIMEOUT = 300
EXPLAIN_TIMEOUT = 300
MIN_AGE = 300
GRACE = 10
MAX_JOBS = 50
WATCH_INTERVAL = 300
