"""Measures running jobs against the memory that they asked for."""

from __future__ import annotations

from ..base.text import counted, listed
from ..ownership.facts import Facts
from ..system.proc import Proc


def jobs_over_request(facts: Facts, proc: Proc) -> str:
    """From their processes, since it is asked where no cgroup counts their memory."""
    jobs = [job for job in facts.jobs if job.starter.slot]
    requests = {ad.slot: ad.memory_mb for ad in facts.node.busy_slots}
    over, untold = [], 0
    for job in jobs:
        request = requests.get(job.starter.slot or "")
        if not request:
            untold += 1
        elif sum(proc.resident_mb(process.pid) for process in job.processes) > request:
            over.append(job.id or job.starter.slot)
    said = f"{len(over)} of {counted(len(jobs), 'running job')} use more memory than they asked for"
    if over:
        said += f" ({listed(over)})"
    if untold:
        said += f", and the startd does not tell the request of {untold}"
    return said
