#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: starter_probe
short_description: Run real jobs under the node's own starter
version_added: 0.1.0
description:
  - Tells what a job would experience with candidate settings, without installing them. It needs no schedd and no
    free slot, and leaves nothing behind. It runs the site's job wrapper as an idle account, and none of its hooks.
  - The probe has no slot, so a memory policy that takes the slot's memory is tried with 256 MiB. In check mode the
    outcome is V(could-not-probe).
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.info
  - roost.htcondor._common.role
options:
  settings:
    description: The candidate settings by name.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Would jobs survive PID namespaces?
  roost.htcondor.starter_probe:
    settings:
      USE_PID_NAMESPACES: true
  register: probe
"""

RETURN = r"""
outcome:
  description: >-
    V(ran), V(failed), or V(could-not-probe), which says nothing about the settings.
  returned: success
  type: str
complaint:
  description: >-
    Why the job did not run.
  returned: success
  type: str
endings:
  description: >-
    How each of the probe's five jobs ended, in words.
  returned: unless it could not probe
  type: dict
cgroup:
  description: >-
    The job's cgroup.
  returned: unless it could not probe
  type: str
in_job_cgroup:
  description: >-
    HTCondor made that cgroup for the job.
  returned: unless it could not probe
  type: bool
controllers:
  description: >-
    The controllers in it.
  returned: unless it could not probe
  type: list
  elements: str
memory_limit:
  description: >-
    In bytes, or null.
  returned: unless it could not probe
  type: int
pid_namespace:
  description: >-
    The job had a PID namespace.
  returned: unless it could not probe
  type: bool
own_process_group:
  description: >-
    It had a process group of its own.
  returned: unless it could not probe
  type: bool
cgroup_was_off:
  description: >-
    The job ran without a cgroup, since before 23.8.1 a starter without a slot aborts when it makes one.
  returned: unless it could not probe
  type: bool
daemon_cleaned_up:
  description: >-
    A daemon that it left was ended.
  returned: unless it could not probe
  type: bool
"""

from functools import partial

from ..module_utils import _adapter
from ..module_utils._engine.harden.probe import report_probe
from ..module_utils._engine.harden.run import RunOptions, run_role
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.condor_files import checked
from ..module_utils._engine.model.policy import Policy


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    probe = partial(report_probe, candidate=dict(checked(*item) for item in params["settings"].items()))
    result, seen = run_role(_adapter.system_for(params), "starter_probe", Policy(), RunOptions(check_mode), probe)
    return {**result, **(seen or {"outcome": "could-not-probe", "complaint": result["skip_reason"]})}


def main() -> None:
    _adapter.run_module({**arguments.ROLE, "settings": {"type": "dict", "default": {}}}, work)


if __name__ == "__main__":
    main()
