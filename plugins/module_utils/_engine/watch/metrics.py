"""An audit in Prometheus's text format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..base.stored import VERSION
from ..base.text import as_json, printable
from ..model.holds import OWNERS
from ..model.quarantine import STEPS, State
from ..model.results import Finding, NodeResult, Repair, cpu_seconds_by_user
from ..repair.counters import Counters
from ..rules.catalog import RULES
from ..system.files import Files
from .options import WatchOptions

FILE = "roost.prom"
FOLDER_MARK = ".made-by-roost"
_DEBIANS_FOLDER = "/var/lib/prometheus/node-exporter"
_USUAL_FOLDER = "/var/lib/node_exporter/textfile_collector"
_STATUSES = ("clean", "findings", "unknown", "skipped")
_PENDING_STEPS = ("reload", "restart", "reboot")


def metrics_path(files: Files, options: WatchOptions) -> str:
    if options.textfile_dir:
        return f"{options.textfile_dir}/{FILE}"
    if files.is_folder(_DEBIANS_FOLDER):
        return f"{_DEBIANS_FOLDER}/{FILE}"
    return f"{_USUAL_FOLDER}/{FILE}"


def count_of(finding: Finding) -> int:
    """In a result that was cut short, one finding stands for the rest."""
    return finding["evidence"].get("stands_for", 1)


def orphan_findings(part: NodeResult) -> list[Finding]:
    return [finding for finding in part["findings"] if finding["rule"] == "orphan-process"]


def _heading(name: str, meaning: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP roost_{name} {meaning}\n# TYPE roost_{name} {kind}\n"


def _labelled_sample(name: str, labels: Mapping[str, str], value: float) -> str:
    pairs = []
    for label, text in labels.items():
        escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"')
        pairs.append(f'{label}="{escaped}"')
    return f"roost_{name}{{{','.join(pairs)}}} {value}\n"


def _metric(name: str, meaning: str, value: float) -> str:
    return _heading(name, meaning) + f"roost_{name} {value}\n"


def _metric_by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> str:
    lines = [_heading(name, meaning)]
    for text, value in values.items():
        lines.append(_labelled_sample(name, {label: text}, value))
    return "".join(lines)


def _flags(names: Iterable[str], raised: Iterable[str]) -> dict[str, int]:
    """1 for each of the names that is raised, and 0 for the others."""
    flags = dict.fromkeys(names, 0)
    for name in raised:
        if name in flags:
            flags[name] = 1
    return flags


def _findings_metric(part: NodeResult, options: WatchOptions) -> str:
    counts: Counter[tuple[str, str]] = Counter()
    for rule in RULES:
        if rule.id not in options.ignore_rules:
            counts[rule.id, rule.severity] = 0
    for finding in part["findings"]:
        counts[finding["rule"], finding["severity"]] += count_of(finding)
    lines = [_heading("findings", "Findings by rule.")]
    for (rule_id, severity), count in counts.items():
        lines.append(_labelled_sample("findings", {"rule": rule_id, "severity": severity}, count))
    return "".join(lines)


def render_counters(counters: Counters | None) -> str:
    """Each series is there from the start, or Prometheus would miss its first increase."""
    if counters is None:
        return ""
    metrics = (
        _metric_by("action", "repairs_total", "Repairs by the timer, the command and the playbook.", counters.repairs),
        _metric("reclaimed_cpu_seconds_total", "CPU time that the ended orphans had used.", counters.cpu_seconds),
    )
    return "".join(metrics)


def render_job_ends(by_cause: Mapping[str, int] | None) -> str:
    if by_cause is None:
        return ""
    return _metric_by("cause", "job_ends_total", "Runs of jobs that have ended, from the startd's history.", by_cause)


def render_quarantine(state: State) -> str:
    steps: dict[str, int] = {step: state.steps.get(step, 0) for step in STEPS}
    return _metric_by("step", "quarantine_steps_total", "Steps that the quarantine has taken.", steps)


def _holds_metrics(part: NodeResult) -> str:
    holds = [hold for hold in part.get("holds", ()) if hold["in_force"]]
    owners = _flags(OWNERS, [hold["owner"] for hold in holds])
    lines = [
        _metric_by("owner", "closed", "1 for each hold that keeps new jobs off the node.", owners),
        _heading("closed_since_timestamp_seconds", "When each hold began, with who and why."),
    ]
    for hold in holds:
        labels = {"owner": hold["owner"], "by": hold["by"], "reason": as_json(hold["reason"])}
        lines.append(_labelled_sample("closed_since_timestamp_seconds", labels, hold["since"]))
    return "".join(lines)


def render_metrics(part: NodeResult, made: Sequence[Repair], options: WatchOptions, ended: float, took: float) -> str:
    orphans = orphan_findings(part)
    orphan_count = sum(finding["pid_count"] for finding in orphans)
    steps = [pending["step"] for pending in part.get("pending", ())]
    repairs: Counter[str] = Counter(repair["action"] for repair in made if repair["outcome"] == "done")
    metrics = (
        _metric("last_run_timestamp_seconds", "When the last check ended.", round(ended)),
        _metric("valid_until_timestamp_seconds", "When it counts as stale.", round(ended + options.lifetime)),
        _metric("last_run_duration_seconds", "How long it took.", round(took, 3)),
        _metric_by("status", "status", "1 for the node's status.", _flags(_STATUSES, [part["status"]])),
        _metric_by("version", "version_info", "The release of the collection that this roost is from.", {VERSION: 1}),
        _metric("jobs", "Live jobs.", len(part["jobs"])),
        _holds_metrics(part),
        _findings_metric(part, options),
        _metric("orphan_processes", "Processes that ended jobs left.", orphan_count),
        _metric_by("user", "orphan_cpu_seconds", "CPU time that those have used.", cpu_seconds_by_user(orphans)),
        _metric_by("step", "pending", "1 for a step that is needed.", _flags(_PENDING_STEPS, steps)),
        _metric_by("action", "last_run_repairs", "Repairs that the last check made.", repairs),
    )
    return "".join(metrics)
