"""How far a schedd's histories are read, on a stand-in that scans as condor_history does. Nodes have the real one."""

import socket
import time

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.module_utils._engine.system import deadline
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool import bindings, histories
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool.machines import Selection, ask_collector
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool.runs import RunsOfSchedd, is_failure
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.story import join_runs

classad = bindings.load("classad2")
SINCE = 1000
NEW = "EnteredCurrentStatus = 2000; EpochWriteDate = 2000; LeaveJobInQueue = false"
EDITED = OLD = "EnteredCurrentStatus = 10; EpochWriteDate = 10; LeaveJobInQueue = false"
LEFT_IN_QUEUE = "EnteredCurrentStatus = 10; LeaveJobInQueue = JobStatus == 4 && time() < 0"
SPOOLED = f"{OLD}; StageInFinish = 5"


class Schedd:
    def __init__(self, *newest_first):
        self.ads = [classad.ClassAd(f'[GlobalJobId = "{n}"; JobStatus = 4; {ad}]') for n, ad in enumerate(newest_first)]

    def history(self, constraint, _projection, match=-1, since=None):
        if isinstance(since, str):
            raise ValueError("since string must be in the form {clusterID}.{procID}")
        found = []
        for ad in self.ads:
            if len(found) == match or (since is not None and since.eval(ad) is True):
                break
            if classad.ExprTree(constraint).eval(ad) is True:
                found.append(ad)
        return found

    jobEpochHistory = history  # noqa: N815


@pytest.mark.parametrize(
    ("ads", "found", "reaches"),
    [
        ([NEW, OLD], 1, True),
        ([NEW, OLD, LEFT_IN_QUEUE], 1, True),
        ([NEW, OLD, OLD, OLD, NEW], 1, True),
        ([*[LEFT_IN_QUEUE] * 3, NEW, NEW, OLD], 2, True),
        ([*[SPOOLED] * 3, NEW, NEW, OLD], 2, True),
        ([EDITED, NEW, NEW, OLD], 2, True),
        ([EDITED, NEW, NEW], 2, False),
        ([NEW, LEFT_IN_QUEUE], 1, False),
        ([NEW], 1, False),
        ([], 0, False),
    ],
)
def test_a_job_that_left_late_neither_ends_the_scan_nor_proves_its_reach(ads, found, reaches, monkeypatch):
    monkeypatch.setattr(histories, "_ENOUGH_OLD_ADS", 3)
    scan = histories.jobs_that_left(Schedd(*ads), "true", SINCE)
    assert (len(scan.ads), not scan.gaps) == (found, reaches)


def test_epochs_that_do_not_reach_are_named(utc):
    assert histories.epochs(Schedd(NEW, OLD), "true", SINCE).gaps == []
    (gap,) = histories.epochs(Schedd(NEW), "true", SINCE).gaps
    assert gap.startswith("its epoch history has nothing from before 1970-01-01T00:33:20")


def epoch(**attributes):
    return classad.ClassAd({"GlobalJobId": "a", "RemoteHost": "s@wn1", "NumShadowStarts": 1, **attributes})


@pytest.mark.parametrize(
    ("has_vacate_codes", "completions", "cause"),
    [(False, 0, "unknown"), (False, 1, "signal-15"), (True, 0, "signal-15")],
)
def test_without_vacate_codes_an_epochs_signal_may_be_an_eviction(has_vacate_codes, completions, cause):
    ended = epoch(ExitBySignal=True, ExitSignal=15, NumJobCompletions=completions)
    assert [run.cause for run in RunsOfSchedd([], [ended], 0, has_vacate_codes)] == [cause]


def test_runs_before_a_jobs_oldest_epoch_are_unrecorded():
    runs = RunsOfSchedd([], [epoch(NumShadowStarts=3, JobStartDate=5)], 0)
    assert (len(list(runs)), runs.unrecorded) == (1, 2)


def test_a_claim_that_takes_no_further_job_is_no_failure():
    codes = (1006, *range(1026, 1032))
    causes = {code: next(iter(RunsOfSchedd([], [epoch(VacateReasonCode=code)], 0))).cause for code in codes}
    assert [code for code, cause in causes.items() if is_failure(cause)] == [1026, 1031]


def test_a_node_need_not_have_the_log_of_a_job_that_it_refused():
    moment, host = "2026-01-01T00:00:00+00:00", {"exits": [], "unknowns": []}
    join_runs("wn1", host, [{"job": "1.0", "node": "wn1", "started": moment, "ended": moment, "cause": "refused"}])
    assert host["unknowns"] == []


def test_a_docker_jobs_high_exit_code_is_no_signal():
    assert [run.cause for run in RunsOfSchedd([], [epoch(ExitBySignal=True, ExitSignal=72)], 0)] == ["exited"]


def test_a_controller_without_proc_can_ask_the_collector(monkeypatch):
    def open_but_not_proc(path, *more):
        return open("/gone/proc" if str(path).startswith("/proc") else path, *more)

    monkeypatch.setattr(deadline, "open", open_but_not_proc, raising=False)
    assert bindings.from_collector("127.0.0.1:1", 60, lambda collector: type(collector).__name__) == "Collector"


def test_silent_collectors_share_the_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        name, started = f"127.0.0.1:{silent.getsockname()[1]}", time.monotonic()
        with pytest.raises(RoostError, match=f"{name} did not answer within 1 s; the collector {name} did not"):
            ask_collector(f" {name}, {name}", Selection(), 2)
    assert time.monotonic() - started < 15
