---
# The variables of the playbooks, and those that roles share. A role's own are in its meta/argument_specs.yml.
# The form is that of a role's argument specs, with an entry for each table of docs/variables.md. A context can have:
#
#   playbooks  Those that check and use the variable. Otherwise those of its entry.
#   passed_to  Each module that gets it, with the option's name there.
#   kept_by    The roles that keep an earlier run's value. They get no default.
#   check      What is checked before any node is touched: see plugin_utils/_options/checks.py. A bool or an int
#              is checked by its type.
#   unset      For the docs, what holds where there is no default.
argument_specs:
  every_playbook:
    context:
      playbooks: all
    options:
      roost_report_dir:
        description: >-
          Where [the report](report.md) goes on the controller.
        type: path
        default: roost-report
        context:
          check: given
          passed_to: [fleet_report.folder, repair_gate.folder, save_rendered.folder, variable_check.folder]
      roost_become:
        description: >-
          Use `become` on the nodes.
        type: bool
        default: true
      roost_hosts:
        description: >-
          The pattern on which the playbook runs. It works only with `-e`.
        type: raw
        context:
          check: given
          unset: "`all`"
      roost_fail_on:
        description: >-
          The least severity of a finding that fails the run. A node that was not seen then fails it too.
        type: str
        choices: [never, critical, warning]
        default: never
        context:
          check: given
          passed_to: [fleet_report.fail_on]
      roost_waivers:
        description: >-
          [Findings that are accepted](report.md#waivers).
        type: list
        elements: raw
        default: []
        context:
          passed_to: [fleet_report.waivers]
      roost_pool:
        description: >-
          A collector, whose execute nodes the report [compares with the
          inventory](inventory.md#where-the-two-disagree). `explain` [asks its schedds](explain.md#the-whole-pool), by
          default those of the inventory plugin's collector.
        type: str
        context:
          passed_to: [fleet_report.pool]
      roost_timeout:
        description: >-
          Seconds for one look at a node, and for the answer of the collector or a schedd. For `explain` the default is
          300.
        type: raw
        context:
          check: timeout
          unset: "`60`"
          passed_to:
            - audit_info.timeout
            - harden_info.timeout
            - repair_info.timeout
            - orphan_repair.timeout
            - cgroup_repair.timeout
            - job_exit_info.timeout
            - pool_history.timeout
            - fleet_report.timeout
            - watch.check_timeout
          kept_by: [watch]
      roost_prune_older_than:
        description: >-
          An age such as `180d`. [Older reports and detail](report.md#the-pools-state) are removed.
        type: raw
        context:
          passed_to: [fleet_report.prune_older_than]
      roost_whole_commands:
        description: >-
          Show [whole command lines](safety.md#a-jobs-text), which can hold secrets.
        type: bool
        default: false
        context:
          passed_to:
            - audit_info.whole_commands
            - harden_info.whole_commands
            - repair_info.whole_commands
            - orphan_repair.whole_commands
            - cgroup_repair.whole_commands
            - job_exit_info.whole_commands
            - pool_history.whole_commands
            - watch.whole_commands
          kept_by: [watch]
      roost_csv_period:
        description: >-
          What the CSV files add up by.
        type: str
        choices: [day, week, month]
        default: week
        context:
          passed_to: [fleet_report.csv_period]
      roost_compare_with:
        description: >-
          The report against which findings are new or resolved.
        type: path
        context:
          unset: the pool's state
          passed_to: [fleet_report.compare_with]
      roost_slices:
        description: >-
          The number of [slices](awx.md) among which AWX shares the pool.
        type: int
        context:
          unset: "`1`"
          passed_to: [fleet_report.slices]
      roost_merge_reports:
        description: >-
          For `merge`: the reports, as files, folders or shell patterns.
        type: list
        elements: path
        context:
          playbooks: [merge]
          passed_to: [fleet_report.merge]

  accounts:
    context:
      playbooks: all
    options:
      roost_job_accounts:
        description: >-
          Accounts that run jobs, besides the slot users and the owners of job cgroups. Each is a name, a shell pattern,
          an @group, a uid or a range of uids.
        type: list
        elements: str
        default: []
        context:
          check: accounts
          passed_to:
            - audit_info.job_accounts
            - harden_info.job_accounts
            - repair_info.job_accounts
            - orphan_repair.job_accounts
            - cgroup_repair.job_accounts
            - job_escapes.job_accounts
            - watch.job_accounts
          kept_by: [job_escapes, watch]
      roost_job_only_accounts:
        description: >-
          Accounts that do nothing but run jobs. Only their suspects can be ended.
        type: list
        elements: str
        default: []
        context:
          check: accounts
          passed_to:
            - audit_info.job_only_accounts
            - harden_info.job_only_accounts
            - repair_info.job_only_accounts
            - orphan_repair.job_only_accounts
            - cgroup_repair.job_only_accounts
            - job_escapes.job_only_accounts
            - watch.job_only_accounts
          kept_by: [job_escapes, watch]
      roost_exempt_accounts:
        description: >-
          Accounts whose leftovers are reported but never repaired.
        type: list
        elements: str
        default: []
        context:
          check: exemptions
          passed_to:
            - audit_info.exempt_accounts
            - harden_info.exempt_accounts
            - repair_info.exempt_accounts
            - orphan_repair.exempt_accounts
            - cgroup_repair.exempt_accounts
            - watch.exempt_accounts
          kept_by: [watch]
      roost_exempt_units:
        description: >-
          Systemd units whose leftovers are never repaired, as full names or patterns.
        type: list
        elements: str
        default: []
        context:
          check: exemptions
          passed_to:
            - audit_info.exempt_units
            - harden_info.exempt_units
            - repair_info.exempt_units
            - orphan_repair.exempt_units
            - cgroup_repair.exempt_units
            - watch.exempt_units
          kept_by: [watch]
      roost_exempt_cgroups:
        description: >-
          Cgroups in and below which nothing is repaired, as paths or patterns.
        type: list
        elements: str
        default: []
        context:
          check: exemptions
          passed_to:
            - audit_info.exempt_cgroups
            - harden_info.exempt_cgroups
            - repair_info.exempt_cgroups
            - orphan_repair.exempt_cgroups
            - cgroup_repair.exempt_cgroups
            - watch.exempt_cgroups
          kept_by: [watch]

  repair:
    context:
      playbooks: [repair]
    options:
      roost_repair_reviewed_report:
        description: >-
          Repair only the findings of this report, if they can be proven again.
        type: path
        context:
          check: given
          passed_to: [fleet_report.reviewed_report]
      roost_min_age:
        description: >-
          Seconds. Whatever is younger is not repaired.
        type: raw
        default: 300
        context:
          playbooks: all
          check: duration
          passed_to: [repair_info.min_age, orphan_repair.min_age, cgroup_repair.min_age, watch.min_age]
          kept_by: [watch]
      roost_repair_max_jobs:
        description: >-
          End nothing on a node whose orphans come from more jobs.
        type: int
        default: 50
        context:
          playbooks: all
          passed_to: [repair_info.max_jobs, orphan_repair.max_jobs, watch.max_jobs]
          kept_by: [watch]
      roost_repair_pool_max_jobs:
        description: >-
          Repair nothing anywhere if the pool's total is higher.
        type: int
        default: 500
        context:
          passed_to: [repair_gate.max_jobs]
      roost_repair_grace:
        description: >-
          Seconds between SIGTERM and SIGKILL.
        type: raw
        default: 10
        context:
          playbooks: all
          check: duration
          passed_to: [repair_info.grace, orphan_repair.grace, watch.grace]
          kept_by: [watch]
      roost_repair_suspects:
        description: >-
          Also end the suspects of job-only accounts that no live job could own.
        type: bool
        default: false
        context:
          passed_to: [repair_info.suspects, orphan_repair.suspects]
      roost_repair_return_jobs:
        description: >-
          Put live jobs back into their cgroups.
        type: bool
        default: false
        context:
          passed_to: [repair_info.return_jobs, cgroup_repair.return_jobs]

  harden:
    context:
      playbooks: [harden, rollout, revert]
    options:
      roost_accept_limits:
        description: >-
          Go ahead also where jobs would [get limits](roles.md#limits-need-your-word) that they do not have now. It applies
          to the playbook `repair` too.
        type: bool
        default: false
        context:
          playbooks: [harden, rollout, repair]
          passed_to:
            - systemd_delegation.accept_limits
            - cgroup_v2.accept_limits
            - condor_settings.accept_limits
            - repair_info.accept_limits
            - cgroup_repair.accept_limits
      roost_condor_settings_memory_policy:
        description: >-
          CGROUP_MEMORY_LIMIT_POLICY, which the role `condor_settings` sets. To ask for `hard` or `custom` is to accept
          memory limits.
        type: str
        choices: [hard, custom, none, absent]
        context:
          passed_to: [systemd_delegation.memory_policy, cgroup_v2.memory_policy, condor_settings.memory_policy]
      roost_defer_reload:
        description: >-
          Leave a needed `systemctl daemon-reload` pending.
        type: bool
        default: false
        context:
          passed_to:
            - systemd_delegation.defer_reload
            - watch.defer_reload
            - role_revert.defer_reload
            - _rollout_step.defer_reload
      roost_render_only:
        description: >-
          Write HTCondor settings on the controller, [for Puppet](puppet.md), and not on the node.
        type: bool
        default: false
        context:
          passed_to:
            - condor_settings.render_only
            - pid_namespaces.render_only
            - watch.render_only
            - role_revert.render_only
      roost_revert_roles:
        description: >-
          The roles to undo. `rollout` reopens a node that a rollout closed.
        type: list
        elements: str
        context:
          playbooks: [revert]
          check: given
          unset: all
          passed_to: [role_revert.roles]

  rollout:
    context:
      playbooks: [rollout]
    options:
      roost_rollout_restart:
        description: >-
          Restart HTCondor on emptied nodes that need it.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.restart]
      roost_rollout_reboot:
        description: >-
          Edit the boot entry, and reboot emptied nodes that need it.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.reboot]
      roost_rollout_max_closed:
        description: >-
          The most nodes that may be closed or unreachable at once: a count or a share. One run of `close` closes no more
          either.
        type: raw
        default: 10%
        context:
          playbooks: [rollout, close]
          passed_to: [_rollout_plan.max_closed, _close_gate.max_closed]
          check: given
      roost_rollout_max_closed_per_group:
        description: >-
          The same, by an inventory group's name or a pattern of names.
        type: dict
        default: {}
        context:
          playbooks: [rollout, close]
          passed_to: [_rollout_plan.max_closed_per_group, _close_gate.max_closed_per_group]
          check: given
      roost_rollout_drain_timeout:
        description: >-
          Seconds that a closed node may take to empty.
        type: raw
        default: 172800
        context:
          passed_to: [_rollout_plan.drain_timeout]
          check: given
      roost_rollout_on_timeout:
        description: >-
          After that, leave it closed or reopen it.
        type: str
        choices: [leave, reopen]
        default: leave
        context:
          passed_to: [_rollout_plan.on_timeout]
          check: given
      roost_rollout_one_pass:
        description: >-
          Take each node one step on, and do not wait.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.one_pass]
      roost_rollout_clear:
        description: >-
          Clear a halt. Also let [an unfinished rollout](rollout.md#running-it-again) go on without a setting that it had.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.clear]
      roost_rollout_canary:
        description: >-
          How many nodes must be verified before the waves begin.
        type: int
        default: 1
        context:
          passed_to: [_rollout_plan.canary]
      roost_rollout_soak_jobs:
        description: >-
          The least number of real jobs that a changed node must [start well](rollout.md#the-soak).
          A canary needs enough to rule out a harm, usually 10 to 50. 0 turns the soak off.
        type: int
        default: 3
        context:
          passed_to: [_rollout_plan.soak_jobs]
      roost_rollout_soak_timeout:
        description: >-
          Seconds to wait for those jobs. While failures pile up, the soak goes on beyond it. 0 turns the soak off, unless it is required.
        type: raw
        context:
          passed_to: [_rollout_plan.soak_timeout]
          unset: follows the pool
      roost_rollout_soak_required:
        description: >-
          At that timeout, fail the run if a node has had too few good jobs.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.soak_required]
      roost_rollout_task_file:
        description: >-
          [The site's tasks](maintenance.md) for each emptied node.
        type: path
        context:
          passed_to: [_rollout_plan.task_file]
      roost_rollout_name:
        description: >-
          The name under which a node remembers having had them.
        type: raw
        context:
          passed_to: [_rollout_plan.name]
      roost_rollout_tasks_done:
        description: >-
          With `roost_rollout_clear`, count tasks that failed or were interrupted as done.
        type: bool
        default: false
        context:
          passed_to: [_rollout_plan.tasks_done]
      roost_rollout_reboot_timeout:
        description: >-
          Seconds that a reboot may take.
        type: raw
        default: 1800
        context:
          passed_to: [_rollout_plan.reboot_timeout]
      roost_rollout_poll:
        description: >-
          The least seconds between looks at draining nodes. It grows to 10 minutes.
        type: raw
        default: 30
        context:
          passed_to: [_rollout_plan.poll]
      roost_rollout_close_command:
        description: >-
          The site's shell command that stops new jobs. The three go together.
        type: str
        context:
          playbooks: [rollout, progress, revert, close, open]
          check: site_command
          passed_to: [_rollout_step.close_command, role_revert.close_command, _hold.close_command]
      roost_rollout_open_command:
        description: >-
          The one that undoes it.
        type: str
        context:
          playbooks: [rollout, progress, revert, close, open]
          check: site_command
          passed_to: [_rollout_step.open_command, role_revert.open_command, _hold.open_command]
      roost_rollout_is_closed_command:
        description: >-
          The one that exits with 0 on a closed node, and with 1 on an open one.
        type: str
        context:
          playbooks: [rollout, progress, revert, close, open]
          check: site_command
          passed_to: [_rollout_step.is_closed_command, role_revert.is_closed_command, _hold.is_closed_command]

  close:
    context:
      playbooks: [close]
    options:
      roost_close_reason:
        description: >-
          Why the nodes are closed, in up to 500 characters. `close` needs it.
        type: raw
        context:
          check: reason
          passed_to: [_hold.why]

  explain:
    context:
      playbooks: [explain]
    options:
      roost_explain_job:
        description: >-
          A job's id, a cluster's number or a GlobalJobId. In YAML, quote it.
        type: raw
        context:
          passed_to: [pool_history.job, job_exit_info.job]
      roost_explain_since:
        description: >-
          A time such as `2026-03-01T14:30`, or an age such as `6h`.
        type: str
        context:
          unset: a day ago, without a job
          passed_to: [pool_history.since, job_exit_info.since]
      roost_explain_until:
        description: >-
          The end of the window.
        type: str
        context:
          unset: now
          passed_to: [pool_history.until, job_exit_info.until]
      roost_explain_owner:
        description: >-
          Of the schedds' runs, count only this user's.
        type: str
        context:
          passed_to: [pool_history.owner]
      roost_explain_constraint:
        description: >-
          Of the schedds' runs, count only those of jobs for which this ClassAd expression is true.
        type: str
        context:
          passed_to: [pool_history.constraint]
      roost_explain_log_dir:
        description: >-
          Read this folder or file of copied logs, and not the host's own.
        type: path
        context:
          passed_to: [job_exit_info.log_dir]
      roost_explain_timezone:
        description: >-
          The zone in which those were written.
        type: str
        context:
          unset: the host's
          passed_to: [pool_history.timezone, job_exit_info.timezone]
