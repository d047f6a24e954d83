#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: watch
short_description: Install the command roost and its timer
version_added: 0.1.0
description:
  - Puts the collection's own engine on the node as C(/usr/local/bin/roost). A timer audits the node with it, writes
    Prometheus metrics, and repairs on request. The startd publishes the last result in the machine's ClassAd.
  - A service closes the node when a rollout's change harms its jobs, and keeps the quarantine.
  - An option that is left out stays as an earlier run has set it.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.pool_check
  - roost.htcondor._common.defer_reload
  - roost.htcondor._common.render_only
options:
  interval:
    description: Seconds from the end of one check to the start of the next, give or take a tenth. At first V(300).
    type: raw
  check_timeout:
    description: Seconds that a check's look at the node may take. At first V(60).
    type: raw
  repair:
    description: End orphans and remove stale cgroups before each check. At first V(false).
    type: bool
  quarantine:
    description: Refuse the jobs of accounts whose jobs the node swallows, until they run well again. At first V(false).
    type: bool
    version_added: 0.3.0
  min_age:
    description: Seconds. Whatever is younger is not repaired.
    type: raw
  grace:
    description: Seconds between SIGTERM and SIGKILL. At first V(10).
    type: raw
  max_jobs:
    description: End nothing if the orphans come from more jobs than this. At first V(50).
    type: int
  ignore_rules:
    description: The ids of rules to leave out of C(roost audit), the metrics and the ClassAd.
    type: list
    elements: str
  textfile_dir:
    description: >-
      The folder of node_exporter's textfile collector. Otherwise C(/var/lib/prometheus/node-exporter) is used if it
      exists, and C(/var/lib/node_exporter/textfile_collector) if not. V(absent) goes back to that.
    type: str
  classad:
    description: Publish the result through C(STARTD_CRON). At first V(true).
    type: bool
"""

EXAMPLES = r"""
- name: Check every ten minutes, and repair
  roost.htcondor.watch:
    interval: 600
    repair: true
"""

RETURN = r"""
changes:
  description: >-
    Each change, in words.
  returned: success
  type: list
  elements: str
change_kinds:
  description: The kind of each of RV(changes), such as V(create-file) or V(reconfigure-startd).
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
predicted:
  description: >-
    The changes were not made, because of check mode.
  returned: success
  type: bool
unproven:
  description: >-
    A predicted change still has to pass its probe.
  returned: success
  type: bool
pending:
  description: >-
    The heaviest step still needed, of V(nothing), V(reconfig), V(reload), V(restart) and V(reboot).
  returned: success
  type: str
pending_steps:
  description: >-
    Each pending C(step) with its C(role) and C(reason).
  returned: success
  type: list
  elements: dict
findings:
  description: >-
    Settings that were refused, could not be proven, or are overridden.
  returned: success
  type: list
  elements: dict
kept:
  description: What an earlier run has set, and stays since this one was not given it.
  returned: success
  type: list
  elements: str
notes:
  description: >-
    What else an administrator should know.
  returned: success
  type: list
  elements: str
rendered:
  description: With O(render_only=true), the content of the HTCondor file by its name.
  returned: success
  type: dict
"""

from ..module_utils import _roles

# Ansible ships only what is imported, and the role watch packs the command from that.
from ..module_utils._engine.command import main as command  # noqa: F401


def main() -> None:
    _roles.run_role_module("watch")


if __name__ == "__main__":
    main()
