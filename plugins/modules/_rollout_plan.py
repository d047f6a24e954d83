# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: _rollout_plan
short_description: Choose which nodes take their next step in a rollout
version_added: 0.3.0
description:
  - Takes in the nodes' replies, keeps the bound on closed nodes, and waits if none can move. It runs on the controller.
  - But for O(start) and O(only_look), each option is the variable whose name is C(roost_rollout_) and that option.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.info
  - roost.htcondor._common.plumbing
options:
  start: {description: "Check the options, and begin a run.", type: bool, default: false}
  only_look: {description: "Show the progress, and choose no step.", type: bool, default: false}
  restart: {description: Allow restarts of HTCondor., type: bool}
  reboot: {description: Allow reboots., type: bool}
  task_file: {description: The site's tasks for each emptied node., type: path}
  name: {description: The name under which a node remembers them., type: raw}
  max_closed: {description: The most nodes that may be closed or unreachable at once., type: raw}
  max_closed_per_group: {description: The same by group., type: dict}
  canary: {description: The nodes of the first wave., type: int}
  soak_jobs: {description: How many real jobs a changed node must start well., type: int}
  soak_timeout: {description: How long to wait for those., type: raw}
  soak_required: {description: Stop at that timeout., type: bool}
  drain_timeout: {description: How long a closed node may take to empty., type: raw}
  on_timeout: {description: What becomes of a node that did not empty., type: str, choices: [leave, reopen]}
  reboot_timeout: {description: How long a reboot may take., type: raw}
  poll: {description: The shortest wait between two passes in which nothing moved., type: raw}
  one_pass: {description: Take one step and do not wait., type: bool}
  clear: {description: Clear a halt., type: bool}
  tasks_done: {description: "With O(clear), count failed or interrupted tasks as done.", type: bool}
"""

EXAMPLES = r"""
- name: Choose the next steps
  roost.htcondor._rollout_plan:
  run_once: true
  register: roost_rollout_plan
"""

RETURN = r"""
finished:
  description: Nothing is left to do or to wait for in this run.
  returned: success
  type: bool
hosts:
  description: The hosts that have to run M(roost.htcondor._rollout_step) next.
  returned: until it has finished
  type: list
  elements: str
history:
  description: By host, what was done and what it waits for.
  returned: once it has finished
  type: dict
progress:
  description: The nodes and cores at each stage, and what each draining node waits for.
  returned: once it has finished
  type: dict
reason_to_fail:
  description: Why the run fails, apart from the failures of its hosts.
  returned: once it has finished
  type: str
"""
