"""This release, where it keeps things, and in which formats. docs/architecture.md describes them."""

VERSION = "0.3.0"
COMMAND = "/usr/local/bin/roost"
HOME = "/var/lib/roost"
LEDGER, LEDGER_FORMAT = f"{HOME}/ledger.json", 1
REPAIRS, REPAIRS_FORMAT = f"{HOME}/repairs.jsonl", 1
COUNTERS, COUNTERS_FORMAT = f"{HOME}/counters.json", 1
WATCH, WATCH_FORMAT = "/etc/roost/watch.json", 1
ACCOUNTS_FILE = "/etc/roost/job_escapes.conf"
REPORT_FOLDER, REPORT_FORMAT = "roost-report", 1
HISTORY, HISTORY_FORMAT = "pool.sqlite", 1
