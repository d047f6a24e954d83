"""An audit in Prometheus's text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..base.stored import VERSION
from ..base.text import printable
from ..model.results import Finding, NodeResult, Repair, cpu_seconds_by_user
from ..repair.counters import Counters
from ..rules.catalog import RULES
from ..rules.pending import STEPS
from ..system.files import Files
from .options import WatchOptions

FILE, FOLDER_MARK = "roost.prom", ".made-by-roost"
_FOLDERS = ("/var/lib/prometheus/node-exporter", "/var/lib/node_exporter/textfile_collector")
_STATUSES = ("clean", "findings", "unknown", "skipped")


def metrics_path(files: Files, options: WatchOptions) -> str:
    return f"{options.textfile_dir or next(filter(files.is_folder, _FOLDERS), _FOLDERS[-1])}/{FILE}"


def count_of(finding: Finding) -> int:
    return finding["evidence"].get("stands_for", 1)


def _metric(name: str, meaning: str, samples: Mapping[Any, float], *labels: str) -> Iterator[str]:
    yield f"# HELP roost_{name} {meaning}\n# TYPE roost_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    for key, value in samples.items():
        texts = (printable(text).replace("\\", "\\\\").replace('"', '\\"') for text in key)
        pairs = ",".join(f'{label}="{text}"' for label, text in zip(labels, texts))
        yield f"roost_{name}{{{pairs}}} {value}\n" if pairs else f"roost_{name} {value}\n"


def render_counters(counters: Counters | None) -> str:
    """Each series is there from the start, or Prometheus would miss its first increase."""
    if counters is None:
        return ""
    by_action = {(action,): count for action, count in counters.repairs.items()}
    repairs = _metric("repairs_total", "Repairs by the timer, the command and the playbook.", by_action, "action")
    cpu = _metric(
        "reclaimed_cpu_seconds_total", "CPU time that the ended orphans had used.", {(): counters.cpu_seconds}
    )
    return "".join((*repairs, *cpu))


def render_metrics(part: NodeResult, made: Sequence[Repair], options: WatchOptions, ended: float, took: float) -> str:
    findings = Counter({(rule.id, rule.severity): 0 for rule in RULES if rule.id not in options.ignore_rules})
    for finding in part["findings"]:
        findings[finding["rule"], finding["severity"]] += count_of(finding)
    orphans = [finding for finding in part["findings"] if finding["rule"] == "orphan-process"]
    cpu = {(user,): seconds for user, seconds in cpu_seconds_by_user(orphans).items()}
    steps = {one["step"] for one in part.get("pending", ())}
    repairs = Counter((one["action"],) for one in made if one["outcome"] == "done")
    gauges = (
        _metric("last_run_timestamp_seconds", "When the last check ended.", {(): round(ended)}),
        _metric("valid_until_timestamp_seconds", "When it counts as stale.", {(): round(ended + options.lifetime)}),
        _metric("last_run_duration_seconds", "How long it took.", {(): round(took, 3)}),
        _metric("status", "1 for the node's status.", {(s,): int(part["status"] == s) for s in _STATUSES}, "status"),
        _metric("version_info", "The release of the collection that this roost is from.", {(VERSION,): 1}, "version"),
        _metric("jobs", "Live jobs.", {(): len(part["jobs"])}),
        _metric("findings", "Findings by rule.", findings, "rule", "severity"),
        _metric("orphan_processes", "Processes that ended jobs left.", {(): sum(one["pid_count"] for one in orphans)}),
        _metric("orphan_cpu_seconds", "CPU time that those have used.", cpu, "user"),
        _metric("pending", "1 for a step that is needed.", {(one,): int(one in steps) for one in STEPS[2:]}, "step"),
        _metric("last_run_repairs", "Repairs that the last check made.", repairs, "action"),
    )
    return "".join(line for gauge in gauges for line in gauge)
