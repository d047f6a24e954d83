"""Kills starters at random while both repairs loop, until the queue is empty. Runs after lab.engine's prelude."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path


def churn(repair, seed, kill_every):
    stop = Path("/run/churn-over")
    loops = []
    for kind in ("orphans", "cgroups"):
        loops.append(os.fork())
        if loops[-1] == 0:
            with open(f"/run/churn-{kind}", "w") as log:
                while not stop.exists():
                    result = repair(kind, {"grace": 0.05} if kind == "orphans" else {})
                    print(sum(one["outcome"] == "done" for one in result["repairs"]), file=log, flush=True)
            os._exit(0)

    chance, killed = random.Random(seed), []
    while subprocess.check_output(["condor_q", "-allusers", "-limit", "1", "-af", "ClusterId"]):
        time.sleep(chance.uniform(0, 2 * kill_every))
        startd = subprocess.check_output(["pgrep", "-o", "-x", "condor_startd"], text=True).strip()
        starters = Path(f"/proc/{startd}/task/{startd}/children").read_text().split()
        if starters:
            killed.append(int(chance.choice(starters)))
            try:
                os.kill(killed[-1], signal.SIGKILL)
            except ProcessLookupError:
                killed.pop()
    stop.touch()
    crashed = [pid for pid in loops if os.waitpid(pid, 0)[1]]
    counts = {kind: list(map(int, Path(f"/run/churn-{kind}").read_text().split())) for kind in ("orphans", "cgroups")}
    return {"killed": killed, "crashed": crashed, **{kind: [len(runs), sum(runs)] for kind, runs in counts.items()}}
