#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: job_exit_info
short_description: Say why jobs died
version_added: 0.1.0
description:
  - Joins the StarterLogs and the StartLog with the kernel's and systemd's journal, the audit log and the record of
    repairs, and gives each job that died or could not start a cause with its evidence. It does not guess.
  - With no O(job) and no O(since), it covers the last day, or all of O(log_dir).
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.info
  - roost.htcondor._common.commands
options:
  job:
    description: >-
      A job's id in quotes, such as V("12.10"), a cluster's number, or a GlobalJobId. Each of its starts is listed,
      also one that ended by itself.
    type: raw
  since:
    description: A time such as V(2026-03-01 14:30), in the logs' zone unless it names one, or an age such as V(6h).
    type: str
  until:
    description: The end of the window, in the same form.
    type: str
  log_dir:
    description: >-
      Read this folder of copied logs, or this one file, and nothing of the machine's own. It can hold excerpts from
      a mail, quoted and wrapped, a ShadowLog and job event logs. HTCondor need not be installed.
    type: path
  timezone:
    description: The zone in which the logs were written, such as V(Europe/Paris), if not this machine's.
    type: str
  timeout:
    description: Seconds that the search may take. What has not been read by then is unknown.
    type: raw
    default: 300
  as_json:
    description: Return the result as one JSON string in RV(json), which is much faster for Ansible on a large fleet.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Why did this job die?
  roost.htcondor.job_exit_info:
    job: "4711.0"
  register: explained

- name: Read the logs that another site sent
  roost.htcondor.job_exit_info:
    log_dir: /srv/tickets/1234
    timezone: Europe/Paris
  delegate_to: localhost
"""

RETURN = r"""
exits:
  description: The last 200 exits, oldest first. What the logs do not show is null.
  returned: success
  type: list
  elements: dict
  contains:
    job:
      description: The job's id.
      type: str
    pid:
      description: The pid of its first process.
      type: int
    signal:
      description: The signal that ended it.
      type: int
    exit_code:
      description: Its exit code, if no signal did.
      type: int
    cause:
      description: >-
        V(memory-limit), V(node-out-of-memory), V(out-of-memory), V(systemd-oomd), V(removed-or-evicted),
        V(starter-died), V(process-group-kill), V(killed-from-outside), V(killed-by-same-account),
        V(killed-by-itself), V(killed-by-another-job), V(killed-by-htcondor), V(killed-by-kernel), V(resource-limit),
        V(crashed), V(ended-by-repair), V(cgroup-busy), V(start-failed), V(input-transfer-failed),
        V(output-transfer-failed), V(held), V(shadow-lost), V(shadow-failed), V(service-killed), V(exited) or
        V(unknown).
      type: str
    evidence:
      description: The lines that show it, each after the name of its source.
      type: list
      elements: str
    sender:
      description:
        - The C(pid), C(ppid), C(uid), C(user), C(exe), C(name) and C(logged_in) of the signal's sender.
        - With the role signal_recorder also its C(kind), C(who), C(killer), C(unit), C(job) and C(parents), and the
          signal's C(sent_to) and C(crossed_namespace). C(exe) is then only the file's name.
      type: dict
    summary:
      description: All that in one sentence.
      type: str
    advice:
      description: What to do, or what to turn on to know next time.
      type: str
    time:
      description: When it ended, in ISO 8601.
      type: str
    started:
      description: When it started, in ISO 8601.
      type: str
    slot:
      description: Its slot.
      type: str
    user:
      description: The account that it ran as.
      type: str
    submitter:
      description: The host that it came from.
      type: str
    starter_pid:
      description: The pid of its starter.
      type: int
exit_count:
  description: How many exits there are in all.
  returned: success
  type: int
patterns:
  description: What several exits show together, each with C(pattern), C(summary) and C(jobs).
  returned: success
  type: list
  elements: dict
killers:
  description: All exits by their sender, each with the sender as C(killer), the C(count), a C(remedy) and its C(fix).
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
sources:
  description: Each C(source), with the time C(since) which it reaches, or null if it is not there.
  returned: success
  type: list
  elements: dict
findings:
  description: One C(job-died) for each cause.
  returned: success
  type: list
  elements: dict
status:
  description: V(clean), V(findings), V(unknown) if a log could not be read or none has O(job), or V(skipped).
  returned: success
  type: str
unknowns:
  description: Each log that could not be read, with C(part) and C(reason).
  returned: success
  type: list
  elements: dict
notes:
  description: What else an administrator should know, such as that the job is still running.
  returned: success
  type: list
  elements: str
unlisted_exits:
  description: >-
    By cause, when up to 10,000 of the exits before those in RV(exits) ended, in seconds since 1970.
  returned: unless skipped
  type: dict
  version_added: 0.3.0
asked:
  description: >-
    The C(job) that was asked about, if any, and whether these are C(copied_logs).
  returned: unless skipped
  type: dict
  version_added: 0.3.0
looked:
  description: >-
    The node's own C(time), the id of its C(boot) and its C(uptime).
  returned: for a node's own logs
  type: dict
  version_added: 0.3.0
json:
  description: All the other values as one JSON object.
  returned: when O(as_json=true)
  type: str
"""

from ..module_utils import _adapter
from ..module_utils._engine.base import defaults
from ..module_utils._engine.explain.query import Query
from ..module_utils._engine.explain.run import explain
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.results import NodeResult


def work(params: arguments.Arguments, check_mode: bool) -> NodeResult:
    query = Query.parse(params["job"], params["since"], params["until"], params["timezone"])
    return explain(_adapter.system_for(params), query, params["log_dir"])


def main() -> None:
    own: arguments.Spec = {
        "job": {"type": "raw"},
        "since": {"type": "str"},
        "until": {"type": "str"},
        "timezone": {"type": "str"},
        "log_dir": {"type": "path"},
        "timeout": arguments.duration(defaults.EXPLAIN_TIMEOUT),
    }
    _adapter.run_module(arguments.READING | arguments.COMMANDS | own, work)


if __name__ == "__main__":
    main()
