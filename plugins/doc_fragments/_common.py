"""The options and attributes that modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
author:
  - The roost.htcondor maintainers (!UNKNOWN)
notes:
  - An option in seconds also takes a length of time such as V(90s), V(10m), V(1h30m) or V(2d).
requirements:
  - Python 3.9 or later
attributes:
  check_mode:
    description: Can run in check mode, where it writes nothing and predicts what it would change.
    support: full
  diff_mode:
    description: Shows what it changes, or would change, under C(--diff).
    support: full
  idempotent:
    description: A second run with the same arguments changes nothing.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  diff_mode:
    support: N/A
    details: It changes nothing.
"""

    PLUMBING = r"""
options: {}
notes:
  - Only the collection's own playbooks and roles are meant to use this module. Use those.
"""

    ACCOUNTS = r"""
options:
  job_accounts:
    description:
      - Accounts that run jobs, besides the slot users and the owners of job cgroups.
      - Each entry is a name, a shell pattern such as V(atlas*), a group such as V(@pool), a uid, or a range of
        uids such as V(5000-5999).
    type: list
    elements: str
  job_only_accounts:
    description: Accounts that do nothing but run jobs, in the same form as O(job_accounts).
    type: list
    elements: str
"""

    EXEMPTIONS = r"""
options:
  exempt_accounts:
    description:
      - Accounts whose leftovers are reported but never repaired, in the same form as O(job_accounts).
      - In an audit or a repair, the exemptions that the role C(watch) has stored on the node hold too.
    type: list
    elements: str
  exempt_units:
    description: The same for systemd units, as full names or shell patterns.
    type: list
    elements: str
  exempt_cgroups:
    description:
      - The same for cgroups and all below them, as paths or shell patterns, with or without C(/sys/fs/cgroup).
      - A near miss of a unit or cgroup that exists stops a repair. One that matches nothing gives a warning.
    type: list
    elements: str
"""

    COMMANDS = r"""
options:
  whole_commands:
    description:
      - Show whole command lines, which can hold secrets.
      - Otherwise only the program, the names of options and plain paths are shown.
    type: bool
    version_added: 0.2.0
"""

    POOL_CHECK = r"""
options:
  exemptions_checked:
    description:
      - An entry of O(exempt_accounts) that matches no account of the node may be mistyped, so it stops the module
        before any change. Set this if the entry is for other nodes.
      - The playbooks and the role set it, and check the entries against the whole pool.
    type: bool
    default: false
    version_added: 0.2.0
"""

    READING = r"""
options:
  timeout:
    description: Seconds that one look at the node may take. What has not answered by then is unknown.
    type: raw
    default: 60
  as_json:
    description: Return the result as one JSON string in C(json), which is much faster for Ansible on a large fleet.
    type: bool
    default: false
"""

    REPAIR = r"""
options:
  min_age:
    description: Seconds, 300 if not given. Whatever is younger is left alone.
    type: raw
  only_keys:
    description: Repair only the findings with these keys, and only if they can be proven again.
    type: list
    elements: str
"""

    ROLE = r"""
options:
  timeout:
    description: Seconds that one look at the node, or one command, may take.
    type: raw
    default: 300
"""

    ACCEPT_LIMITS = r"""
options:
  accept_limits:
    description: Go ahead also where jobs would then get limits that they do not have now. Otherwise it declines.
    type: bool
    default: false
    version_added: 0.3.0
"""

    ASKED_MEMORY_POLICY = r"""
options:
  memory_policy:
    description: What M(roost.htcondor.condor_settings) is given. V(hard) and V(custom) accept memory limits.
    type: str
    choices: [hard, custom, none, absent]
    version_added: 0.3.0
"""

    DEFER_RELOAD = r"""
options:
  defer_reload:
    description: Leave a needed C(systemctl daemon-reload) pending.
    type: bool
    default: false
"""

    RENDER_ONLY = r"""
options:
  render_only:
    description: Prove the settings and return their file in C(rendered), without writing it on the node.
    type: bool
    default: false
"""

    SITE_COMMANDS = r"""
options:
  close_command:
    description: A shell command that stops new jobs without evicting any. The three commands go together.
    type: str
  open_command:
    description: A shell command that undoes O(close_command).
    type: str
  is_closed_command:
    description: A shell command that exits with 0 if the node is closed and with 1 if it is open.
    type: str
"""
