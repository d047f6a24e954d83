"""Measures running jobs against the memory that they asked for."""

from __future__ import annotations

from ..base.text import counted, listed
from ..ownership.facts import Facts
from ..system.proc import Proc


def jobs_over_request(facts: Facts, proc: Proc) -> str:
    """It adds up their processes, because it is needed only where no cgroup counts their memory."""
    jobs = [job for job in facts.jobs if job.starter.slot]
    requests = {ad.slot: ad.memory_mb for ad in facts.node.busy_slots}
    over = []
    without_request = 0
    for job in jobs:
        request = requests.get(job.starter.slot or "")
        if not request:
            without_request += 1
        elif sum(proc.resident_mb(process.pid) for process in job.processes) > request:
            over.append(job.id or job.starter.slot)
    sentence = f"{len(over)} of {counted(len(jobs), 'running job')} use more memory than they asked for"
    if over:
        sentence += f" ({listed(over)})"
    if without_request:
        sentence += f", and the startd does not tell the request of {without_request}"
    return sentence
