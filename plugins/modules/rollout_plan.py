# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: rollout_plan
short_description: Choose which nodes take their next step in a rollout
version_added: 0.1.0
description:
  - Reads the state that each node has reported, keeps the bound on closed nodes, and waits if none can move.
  - It runs on the controller and is part of the collection's own playbooks and roles.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.info
options:
  start:
    description: Only check the options and begin a new run.
    type: bool
    default: false
  max_closed:
    description: The most nodes that may be closed or unreachable at once, as a count or a percentage.
    type: raw
    default: 10%
  max_closed_per_group:
    description: The same, by the name of an inventory group or a shell pattern of names.
    type: dict
    default: {}
    version_added: 0.2.0
  soak_jobs:
    description: How many real jobs a changed node must start well. V(0) turns the soak off.
    type: int
    default: 3
    version_added: 0.2.0
  soak_timeout:
    description: Seconds to wait for those. By default it follows from how often jobs start in the pool.
    type: raw
    version_added: 0.2.0
  soak_required:
    description: Stop at that timeout, instead of going on.
    type: bool
    default: false
    version_added: 0.2.0
  task_file:
    description: The site's tasks for each emptied node.
    type: path
    version_added: 0.2.0
  name:
    description: The name under which a node remembers having had them.
    type: raw
    version_added: 0.2.0
  only_look:
    description: Show the progress, and choose no step.
    type: bool
    default: false
    version_added: 0.2.0
  canary:
    description: The nodes of the first wave.
    type: int
    default: 1
  restart:
    description: Allow restarts of HTCondor.
    type: bool
    default: false
  reboot:
    description: Allow reboots.
    type: bool
    default: false
  drain_timeout:
    description: Seconds that a closed node is given to empty.
    type: raw
    default: 172800
  on_timeout:
    description: What becomes of a node that did not empty.
    type: str
    default: leave
    choices: [leave, reopen]
  reboot_timeout:
    description: Seconds that a reboot may take. It is checked here, and returned as a number.
    type: raw
    default: 1800
    version_added: 0.2.0
  poll:
    description: The shortest wait between two passes in which nothing moved, in seconds.
    type: raw
    default: 30
  one_pass:
    description: Take one step and do not wait.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Choose the next steps
  roost.htcondor.rollout_plan:
    max_closed: 20
    restart: true
  run_once: true
  register: roost_rollout_plan
"""

RETURN = r"""
steps:
  description: >-
    The next step, by host.
  returned: success
  type: dict
reboot_timeout:
  description: >-
    O(reboot_timeout) in whole seconds.
  returned: unless O(start=true)
  type: int
finished:
  description: >-
    Nothing is left to do or to wait for in this run.
  returned: success
  type: bool
progress:
  description: >-
    The nodes and cores at each stage, and what each draining node waits for.
  returned: unless O(start=true)
  type: dict
history:
  description: >-
    By host, what was done and what it waits for.
  returned: success
  type: dict
"""
