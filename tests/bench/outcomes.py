"""The outcomes of a million runs, and what a full startd_history adds to an audit."""

from __future__ import annotations

import json
import sys

from lab import condor, engine, lifecycle
from lab.host import LabError, run
from lab.machine import CALM

from .figures import Figure, Figures

_COUNT = """
import json, resource, sys, time
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool import bindings, schedds
runs, parse = int(sys.argv[1]), bindings.load("classad2").ClassAd
def ad(n, more):
    exit = "ExitBySignal=true; ExitSignal=9" if n % 20 == 0 else "ExitBySignal=false; ExitCode=0"
    whose = f'GlobalJobId="ap#{n}.0#1"; Owner="user{n % 300}"; AcctGroup="group{n % 7}"; NumShadowStarts=1'
    return parse(f"[{whose}; JobCurrentStartDate=1; {exit}; {more}]")
jobs = [ad(n, f'JobStatus=4; EnteredCurrentStatus=2; LastRemoteHost="slot1_1@wn{n % 4999}"') for n in range(runs)]
epochs = [ad(n, f'JobStatus=2; EpochWriteDate=2; RemoteHost="slot1_1@wn{n % 4999}"') for n in range(runs)]
before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
rows, _ = schedds.summed_up([schedds.answer_from("ap", [jobs], epochs, schedds.Query(None, None, 0))], {})
took, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([sum(row["runs"] for row in rows if row["by"] == "node"), took, (peak - before) / 1024]))
"""
_FILL = """
import statistics, time
from _engine.observe.history import read_ended_runs
from _engine.observe.observer import Observer
from _engine.ownership.started_runs import in_order_of_start
from _engine.rules.job_outcomes import failing_jobs
path = "/var/log/condor/startd_history"
node = system()
config = Observer(node, policy()).essentials().config
def timed():
    started = time.perf_counter()
    runs = read_ended_runs(node, config)
    is_failing = failing_jobs(in_order_of_start(runs, []), time.time()) is not None
    return len(runs), is_failing, time.perf_counter() - started
good = open(path).read()
result = []
for last in (good, good.replace("ExitCode = 0", "ExitCode = 2")):
    open(path, "w").write(good * ((10 << 20) // len(good)) + last * ((10 << 20) // len(good)))
    result.append([*timed()[:2], statistics.median(timed()[2] for _ in range(15))])
"""


def _count(runs: int) -> tuple[float, float]:
    counted, took, memory = json.loads(run(sys.executable, "-c", _COUNT, str(runs)))
    if counted != runs:
        raise LabError(f"the benchmark is void: {counted} of {runs} runs were counted")
    return took, memory


def outcomes() -> Figures:
    (few, _), (many, memory) = _count(100_000), _count(1_000_000)
    yield Figure("100,000 runs", few, "s")
    yield Figure("1,000,000 runs", many, "s", 60)
    yield Figure("memory beyond the answer", memory, "MB", 500)
    yield Figure("time for each run, of 1,000,000 over that of 100,000", many / few / 10, "x", 1.25)
    with lifecycle.temporary("bench", lifecycle.Spec(files=CALM)) as node:
        condor.start_job(node).finish()
        node.wait_until("test -s /var/log/condor/startd_history")
        healthy, failing = engine.call(node, _FILL)
    if (healthy[1], failing[1]) != (False, True):
        raise LabError("the benchmark is void: jobs-failing did not tell the two histories apart")
    for name, (ads, _, took) in (("good jobs", healthy), ("half of it failures", failing)):
        yield Figure(f"judging a startd_history of 20 MB, {name} ({ads} ads)", took * 1000, "ms", 50)
