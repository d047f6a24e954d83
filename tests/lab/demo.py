"""A node with a live job and planted faults, taken through audit, repair, harden and audit."""

from __future__ import annotations

import shlex
import subprocess
from pathlib import Path

from . import condor, incidents, inventory, lifecycle
from .host import LabError, progress

_SITE = incidents.NO_DELEGATION | {"/etc/condor/config.d/50-site": "CGROUP_MEMORY_LIMIT_POLICY = soft\n"}
_STEPS = (
    ("audit",),
    ("repair", "-e", "roost_min_age=0"),
    ("harden", "-e", "roost_condor_settings_memory_policy=hard"),
    ("audit",),
)


def demo(report_dir: Path) -> None:
    with lifecycle.temporary("wn001", lifecycle.Spec(files=_SITE)) as node:
        with progress("starting a job, and planting an orphan and a stale cgroup"):
            live = condor.start_job(node, incidents.DAEMON)
            incidents.orphan(node)
            incidents.blocked_cgroup(node, live.base)
        for playbook, *arguments in _STEPS:
            argv = ["ansible-playbook", "-i", str(inventory.path()), f"roost.htcondor.{playbook}", *arguments]
            print(f"\n$ {shlex.join(argv)}", flush=True)
            if subprocess.run(
                [*argv, "-e", f"roost_report_dir={report_dir}"], stdin=subprocess.DEVNULL, check=False
            ).returncode:
                raise LabError(f"the playbook {playbook} failed")
        print(f"Job {live.id} ran through all of this, and finished with exit code {live.finish()}.")
    print("A container has only the controllers that its host has on cgroup v2, so controller-missing may remain.")
    print(f"The report is in {report_dir}: open report.html.")
