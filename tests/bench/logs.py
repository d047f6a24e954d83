"""The search for one job in a full node's logs."""

from __future__ import annotations

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab import condor, lifecycle
from lab.host import LabError, run

from .figures import Figure, Figures, seconds

_SLOTS, _SIZE, _START = 256, 10_000_000, 1767225600
_ROUNDS = 5
_SEARCH = """
import json, resource, sys, time
from _engine.explain.run import Query, explain
from _engine.system.clients import Deadline, System
started = time.perf_counter()
exits = explain(System(Deadline(300)), Query(sys.argv[2]), sys.argv[1])["exits"]
peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
print(json.dumps([time.perf_counter() - started, peak / 1024, [one["signal"] for one in exits]]))
"""


def _real_run() -> str:
    """One job's lines, with placeholders for its times and its id."""
    with lifecycle.temporary("bench", lifecycle.Spec()) as node:
        condor.start_job(node).finish()
        text = node.run("cat /var/log/condor/StarterLog.slot1_1") + "\n"
    return re.sub(r"(?m)^\d\d/\d\d/\d\d \d\d:\d\d:\d\d", "<time>", text).replace("ID: 1.0", "ID: <job>")


def _search(folder: str, job: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    took, peak, signals = json.loads(run(sys.executable, "-c", _SEARCH, folder, job))
    if signals != [9]:
        raise LabError(f"the benchmark is void: the search found {signals}")
    return took, peak


def explain() -> Figures:
    template = _real_run()
    runs = _SIZE // len(template)
    stamps = [time.strftime("%m/%d/%y %H:%M:%S", time.localtime(_START + 600 * number)) for number in range(runs)]
    log = "".join(template.replace("<time>", stamp).replace("<job>", f"<slot>.{n}") for n, stamp in enumerate(stamps))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for slot in range(1, _SLOTS + 1):
            own = log.replace("<slot>", str(slot))
            if slot == _SLOTS:  # A death on signal 9 also sends the search for its siblings through every log.
                own = "signal=9".join(own.rsplit("status=0", 1))
            Path(folder, f"StarterLog.slot1_{slot}").write_text(own)
        job, paths = f"{_SLOTS}.{runs - 1}", sorted(map(str, Path(folder).iterdir()))
        # The two take turns, so that a slow spell of the machine hits both. The first round warms up.
        searches, greps = [], []
        for _ in range(_ROUNDS + 1):
            searches.append(_search(folder, job))
            greps.append(seconds(lambda: run("grep", "-F", job, *paths)))
    took, by_grep = statistics.median(took for took, _ in searches[1:]), statistics.median(greps[1:])
    yield Figure(f"one job in {_SLOTS} logs of {len(own) / 1e6:.0f} MB", took, "s")
    yield Figure("grep -F for its id over the same files", by_grep, "s")
    yield Figure("the search, against grep", took / by_grep, "x", 3)
    yield Figure("peak memory, with its helper", max(peak for _, peak in searches), "MB", 150)
