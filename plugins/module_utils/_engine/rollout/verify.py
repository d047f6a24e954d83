"""What a node shows of its health before and after a change: its findings, the probe, and its real jobs."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from ..base import names
from ..base.errors import RoostError, UnreadableError
from ..base.text import counted, listed
from ..explain.query import Query
from ..explain.run import explain
from ..harden.endings import CouldNotProbeError
from ..harden.gates.closing import ClosingGate
from ..harden.gates.reconfigure import startds_of
from ..harden.probe import probe
from ..harden.run import RoleRun
from ..model import condor_files
from ..model.ledger import JobsBefore
from ..model.results import CRITICAL, JobExit
from ..model.unread_settings import changed_names
from ..observe.details import read_logged_jobs
from ..observe.history import read_ended_runs
from ..observe.startd_steps import pending_for_startd
from ..rules import pending
from ..rules.catalog import RULES
from ..system import clock
from . import soak
from .state import SOAKING

_STARTD_SECONDS = 180
_NO_PROBE, _NO_WRAPPED_PROBE = "no probe", "no probe under the wrapper"
_NO_WRAPPER = {"USER_JOB_WRAPPER": ""}
# A node that had one of the causes was bound to show these as soon as it ran a job.
_CAUSES = {"controller-missing", "delegation-off", "memory-unenforced", "base-cgroup-wrong", "job-hook-unsafe"}
_SYMPTOMS = ["memory-unenforced", "job-outside-cgroup"]
_NOT_THE_NODES = ("removed-or-evicted", "shadow-lost")
_WITHOUT_CGROUPS = {"base-cgroup-wrong", "job-hook-unsafe", "cgroup-read-only"}


def _has_unread_cron_job(run: RoleRun) -> bool:
    """That of the role watch."""
    paths = [edit.path for edit in run.workspace.recorded("watch") if edit.path.endswith(condor_files.WATCH_FILE)]
    for startd in startds_of(run) if paths else ():
        in_files = startd.in_files()
        unread = in_files.keys() & changed_names(startd.running(), in_files)
        if any(in_files[name].source in paths for name in unread):
            return True
    return False


def pending_steps(run: RoleRun) -> list[str]:
    ours = run.facts.managed.settings.get(condor_files.SETTINGS_FILE, {})
    steps = (*pending.of_node(run.facts), *pending_for_startd(run.facts, run.condor, run.system.files, ours))
    found = {one.step for one in steps}
    if _has_unread_cron_job(run):
        found.add("reconfig")
    if run.options.defer_reload:
        found.discard("reload")
    return sorted(found)


def faults(run: RoleRun) -> list[str]:
    findings = (finding for rule in RULES for finding in rule.findings(run.facts))
    rules = {finding["rule"] for finding in findings if finding["severity"] == CRITICAL} - {"rollout-halted"}
    return sorted(rules | {f"unknown {unknown.part}" for unknown in run.facts.unknowns})


def _probe_faults(run: RoleRun) -> list[str]:
    """A site's wrapper can need a real slot. Then the node is verified without it, before and after."""
    found = []
    for fault, settings in ((_NO_WRAPPED_PROBE, {}), (_NO_PROBE, _NO_WRAPPER)):
        with suppress(CouldNotProbeError):
            if probe(run, settings).ran:
                break
        found.append(fault)
    return found


def baseline(run: RoleRun) -> list[str]:
    found = faults(run) + _probe_faults(run)
    return found + (_SYMPTOMS if _CAUSES.intersection(found) else [])


def await_startd(run: RoleRun, closing: ClosingGate) -> str | None:
    def answers() -> bool:
        facts = run.look()
        state = facts.unit.loaded.get("ActiveState")
        if state in ("failed", "inactive"):
            raise RoostError(f"{facts.unit.name} {'has failed' if state == 'failed' else 'is stopped'}")
        return bool(facts.ownership.running(names.STARTD) and closing.slots())

    try:
        return None if clock.wait_for(answers, _STARTD_SECONDS) else "the startd did not come back"
    except RoostError as error:
        return f"the startd did not come back: {error}"


def new_fault(run: RoleRun, disruption: str | None) -> str | None:
    before = run.ledger.rollout.baseline or ()
    result = probe(run, _NO_WRAPPER if _NO_WRAPPED_PROBE in before else {})
    if not result.ran and _NO_PROBE in before:
        raise CouldNotProbeError(f"the probe job did not run before the change either: {result.complaint}")
    if not result.ran:
        return f"the probe job did not run: {result.complaint}"
    run.look()
    if disruption in pending_steps(run):
        return f"a {disruption} is still pending"
    new = [fault for fault in faults(run) if fault not in before]
    return f"{counted(len(new), 'new fault')}: {listed(new)}" if new else None


def jobs_so_far(run: RoleRun) -> JobsBefore:
    """A history that cannot be read stops a soak, and no rollout that does without one."""
    with suppress(UnreadableError):
        return soak.jobs_before(run.facts, read_ended_runs(run.system, run.facts.node.config))
    return JobsBefore()


def _failed_exits(run: RoleRun, since: float) -> list[JobExit]:
    run.system.deadline.restart()
    return [
        one for one in explain(run.system, Query(since=int(since)), None)["exits"] if one["cause"] not in _NOT_THE_NODES
    ]


def soak_verdict(run: RoleRun) -> soak.Verdict:
    """A job that was held after it ran, as for its output or its memory, looks good in the history.

    One whose end explain does not understand counts only if it failed or exited at once with an error.
    """
    notes, facts = run.ledger.rollout, run.facts
    since = notes.soak_since or 0
    ended = [one for one in read_ended_runs(run.system, facts.config) if one.began >= int(since)]
    logged = read_logged_jobs(run.system, facts.config, [one.slot for one in ended])
    exits = _failed_exits(run, since) if ended else []
    causes = {one["pid"]: f"ended as {one['cause']}" for one in exits if one["cause"] != "unknown"}
    unexplained = {one["pid"] for one in exits} - causes.keys()
    ended = [one._replace(failure=one.failure or causes.get(one.pid)) for one in ended]
    ended = [one for one in ended if one.failure or one.own_code or one.pid not in unexplained]
    has_cgroups = _WITHOUT_CGROUPS.isdisjoint(faults(run)) and bool(facts.config.get("BASE_CGROUP").value)
    needs_cgroups = has_cgroups and notes.phase == SOAKING
    return soak.judge(facts, ended, logged, since, notes.jobs_before or JobsBefore(), needs_cgroups)


def causes_since(run: RoleRun, since: float) -> str:
    """What explain says of the jobs that failed, ready to end a sentence."""
    try:
        exits = _failed_exits(run, since)
    except RoostError as error:
        return f". explain could not say why: {error}"
    causes = Counter(one["cause"] for one in exits).most_common(3)
    examples = (next(one["summary"] for one in exits if one["cause"] == cause) for cause, _ in causes)
    return "".join(
        f". {counted(count, 'job')}: {cause}, such as {one}" for (cause, count), one in zip(causes, examples)
    )
