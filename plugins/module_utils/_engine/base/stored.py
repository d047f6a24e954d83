"""This release, where it keeps things, and in which formats. docs/architecture.md describes them."""

VERSION = "0.3.0"
COMMAND = "/usr/local/bin/roost"
RECORDER = "/usr/local/bin/roost-signal-recorder"
RECORDER_OBJECT = "/usr/local/lib/roost/signal_recorder.o"
HOME = "/var/lib/roost"

LEDGER = f"{HOME}/ledger.json"
LEDGER_FORMAT = 1
REPAIRS = f"{HOME}/repairs.jsonl"
REPAIRS_FORMAT = 1
SIGNALS = f"{HOME}/signals.jsonl"
SIGNALS_FORMAT = 1
COUNTERS = f"{HOME}/counters.json"
COUNTERS_FORMAT = 1
OWN_REPAIRS = f"{HOME}/own-repairs.json"
OWN_REPAIRS_FORMAT = 1
JOB_ENDS = f"{HOME}/job-ends.json"
JOB_ENDS_FORMAT = 1
QUARANTINE = f"{HOME}/quarantine.json"
QUARANTINE_STEPS = f"{HOME}/quarantine.jsonl"
QUARANTINE_FORMAT = 1
WATCH = "/etc/roost/watch.json"
WATCH_FORMAT = 1
ACCOUNTS_FILE = "/etc/roost/job_escapes.conf"

REPORT_FOLDER = "roost-report"
REPORT_FORMAT = 1
HISTORY = "pool.sqlite"
HISTORY_FORMAT = 2
