"""The probe's kinds of job, sent through a real schedd."""

from __future__ import annotations

from . import condor
from .host import wait_for
from .node import Node

_SCRIPTS = {
    "well": "exit 0",
    "code": "exit 3",
    "signal": "kill -9 $$",
    "unable": "",
    "daemon": "(setsid env -i /bin/sleep 30 </dev/null >/dev/null 2>&1 &)",
}
_ATTRIBUTES = "ProcId JobStatus ExitBySignal ExitCode ExitSignal HoldReasonCode NumShadowStarts"


def of_each_kind(node: Node, schedd: Node, scripts: dict[str, str] = _SCRIPTS) -> dict[str, str]:
    """What each job's owner is told. A job that would be started again is held."""
    for kind, script in scripts.items():
        node.write(f"/srv/kinds/{kind}", f"#!/bin/sh\n{script}\n", "755" if script else "644")
    description = (
        "executable = /srv/kinds/$(kind)\ntransfer_executable = false\nshould_transfer_files = yes\n"
        "request_memory = 64\nrequest_disk = 1024\nperiodic_hold = NumShadowStarts > 1\n"
        f"queue kind in ({', '.join(scripts)})\n"
    )
    cluster = condor.queue(schedd, description, user="bob").partition(".")[0]
    query = (
        f"condor_q -allusers -constraint 'ClusterId == {cluster} && (JobStatus == 5 || NumShadowStarts > 1)'"
        f" -af {_ATTRIBUTES}; condor_history {cluster} -af {_ATTRIBUTES}"
    )

    def ended() -> dict[str, str] | None:
        told = dict(line.split(maxsplit=1) for line in schedd.run(query).splitlines())
        return {kind: told[str(n)] for n, kind in enumerate(scripts)} if len(told) == len(scripts) else None

    endings = wait_for(f"the jobs {cluster} to end", ended, timeout=24 * len(scripts))
    schedd.run(f"condor_rm {cluster} || true")
    return endings
