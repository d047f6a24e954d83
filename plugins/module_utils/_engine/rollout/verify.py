"""What a node shows of its health before and after a change: its findings, and the probe."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from ..base import names
from ..base.errors import RoostError
from ..base.text import counted, listed
from ..explain.query import Query
from ..explain.run import explain
from ..harden.endings import CouldNotProbeError
from ..harden.gates.closing import ClosingGate
from ..harden.gates.reconfigure import startds_of
from ..harden.probe import probe
from ..harden.run import RoleRun
from ..model import condor_files
from ..model.results import CRITICAL, Finding
from ..model.unread_settings import changed_names
from ..observe.startd_steps import pending_for_startd
from ..ownership.facts import Facts
from ..rules import pending
from ..rules.catalog import RULES
from ..system import clock
from .state import needs_restart

# A baseline holds the ids of rules, and these three marks.
TOOK_NO_JOBS = "takes no jobs"
_NO_PROBE = "no probe"
_NO_WRAPPED_PROBE = "no probe under the wrapper"

_STARTD_SECONDS = 180
_NO_WRAPPER = {"USER_JOB_WRAPPER": ""}
# A node that had one of the causes was bound to show these as soon as it ran a job.
_CAUSES = {"controller-missing", "delegation-off", "memory-unenforced", "base-cgroup-wrong", "job-hook-unsafe"}
_SYMPTOMS = ["memory-unenforced", "job-outside-cgroup"]
# What a job leaves behind is its own doing, and the soak judges how jobs end.
_NOT_THE_CHANGES = (
    *("orphan-process", "cgroup-blocked", "jobs-failing"),
    *("rollout-halted", "closed-by-hand", "mount-hung"),
)
_NOT_THE_NODES = ("removed-or-evicted", "shadow-lost")
_WITHOUT_CGROUPS = {"base-cgroup-wrong", "job-hook-unsafe", "cgroup-read-only"}
_MOST_CAUSES = 3


def _has_unread_cron_job(run: RoleRun) -> bool:
    """That of the role watch."""
    paths = [edit.path for edit in run.workspace.recorded("watch") if edit.path.endswith(condor_files.WATCH_FILE)]
    if not paths:
        return False
    for startd in startds_of(run):
        in_files = startd.in_files()
        unread = in_files.keys() & changed_names(startd.running(), in_files)
        if any(in_files[name].source in paths for name in unread):
            return True
    return False


def pending_steps(run: RoleRun) -> list[str]:
    ours = run.facts.managed.settings.get(condor_files.SETTINGS_FILE, {})
    steps = (*pending.of_node(run.facts), *pending_for_startd(run.facts, run.condor, run.system.files, ours))
    found: set[str] = {one.step for one in steps}
    if _has_unread_cron_job(run):
        found.add("reconfig")
    if run.options.defer_reload:
        found.discard("reload")
    return sorted(found)


def _critical_findings(facts: Facts) -> list[Finding]:
    findings = []
    for rule in RULES:
        findings += [finding for finding in rule.findings(facts) if finding["severity"] == CRITICAL]
    return findings


def _is_true_of_every_job(facts: Facts, rule: str, findings: list[Finding]) -> bool:
    """A job can leave its cgroup by itself, as with systemd-run --user. A change would take all of them out."""
    named: set[int] = set()
    for finding in findings:
        if finding["rule"] == rule:
            named.update(finding["pids"])
    roots = {job.root.pid for job in facts.jobs if job.root and job.starter.slot and not job.container}
    return len(roots) > 1 and roots <= named


def faults(run: RoleRun) -> list[str]:
    """Those that a change could have caused."""
    found = {f"unknown {unknown.part}" for unknown in run.facts.unknowns}
    findings = _critical_findings(run.facts)
    for finding in findings:
        rule = finding["rule"]
        if rule in _NOT_THE_CHANGES:
            continue
        is_about_jobs = rule in _SYMPTOMS and bool(finding["pids"])
        if not is_about_jobs or _is_true_of_every_job(run.facts, rule, findings):
            found.add(rule)
    return sorted(found)


def gives_cgroups(run: RoleRun) -> bool:
    return _WITHOUT_CGROUPS.isdisjoint(faults(run)) and bool(run.facts.config.get("BASE_CGROUP").value)


def _probe_runs(run: RoleRun, settings: Mapping[str, str]) -> bool:
    with suppress(CouldNotProbeError):
        return probe(run, settings).ran
    return False


def baseline(run: RoleRun) -> list[str]:
    """A site's wrapper can need a real slot. Then the node is verified without it, before and after."""
    found = faults(run)
    rules = {finding["rule"] for finding in _critical_findings(run.facts)}
    if not _CAUSES.isdisjoint(rules):
        found += _SYMPTOMS
    if not _probe_runs(run, {}):
        found.append(_NO_WRAPPED_PROBE)
        if not _probe_runs(run, _NO_WRAPPER):
            found.append(_NO_PROBE)
    return found


def await_startd(run: RoleRun, closing: ClosingGate) -> str | None:
    def answers() -> bool:
        facts = run.look()
        state = facts.unit.loaded.get("ActiveState")
        if state == "failed":
            raise RoostError(f"{facts.unit.name} has failed")
        if state == "inactive":
            raise RoostError(f"{facts.unit.name} is stopped")
        return bool(facts.ownership.running(names.STARTD) and closing.slots())

    try:
        if clock.wait_for(answers, _STARTD_SECONDS):
            return None
    except RoostError as error:
        return f"the startd did not come back: {error}"
    return "the startd did not come back"


def _is_still_pending(run: RoleRun, disruption: str | None) -> bool:
    if disruption == "restart":
        return needs_restart(pending_steps(run))
    return disruption in pending_steps(run)


def new_fault(run: RoleRun, disruption: str | None) -> str | None:
    before = run.ledger.rollout.baseline or ()
    result = probe(run, _NO_WRAPPER if _NO_WRAPPED_PROBE in before else {})
    if not result.ran and _NO_PROBE in before:
        raise CouldNotProbeError(f"the probe job did not run before the change either: {result.complaint}")
    if not result.ran:
        return f"the probe job did not run: {result.complaint}"
    run.look()
    if _is_still_pending(run, disruption):
        return f"a {disruption} is still pending"
    new = [fault for fault in faults(run) if fault not in before]
    if new:
        return f"{counted(len(new), 'new fault')}: {listed(new)}"
    return None


def causes_since(run: RoleRun, since: float) -> str:
    """What explain says of the jobs that failed, ready to end a sentence."""
    run.system.deadline.restart()
    try:
        exits = explain(run.system, Query(since=int(since)), None)["exits"]
    except RoostError as error:
        return f". explain could not say why: {error}"
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for one in exits:
        if one["cause"] not in _NOT_THE_NODES:
            counts[one["cause"]] += 1
            examples.setdefault(one["cause"], one["summary"])
    words = ""
    for cause, count in counts.most_common(_MOST_CAUSES):
        words += f". {counted(count, 'job')}: {cause}, such as {examples[cause]}"
    return words
