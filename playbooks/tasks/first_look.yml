---
# Each role has the arguments of its own task. A test holds the two together.
- name: Audit the node, and see which roles have work
  roost.htcondor.harden_info:
    job_accounts: "{{ roost_job_accounts | default(omit) }}"
    job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
    exempt_accounts: "{{ roost_exempt_accounts | default(omit) }}"
    exempt_units: "{{ roost_exempt_units | default(omit) }}"
    exempt_cgroups: "{{ roost_exempt_cgroups | default(omit) }}"
    whole_commands: "{{ roost_whole_commands | default(omit) }}"
    timeout: "{{ roost_timeout | default(omit) }}"
    as_json: true
    chosen: "{{ roost_options.chosen }}"
    roles:
      systemd_delegation:
        enabled: "{{ roost_systemd_delegation_enabled | default(true) }}"
        defer_reload: "{{ roost_defer_reload | default(omit) }}"
        accept_limits: "{{ roost_accept_limits | default(omit) }}"
        memory_policy: "{{ roost_condor_settings_memory_policy | default(omit) }}"
      cgroup_v2:
        enabled: "{{ roost_cgroup_v2_enabled | default(true) }}"
        edit_boot: "{{ roost_rollout_may_reboot | default(false) | bool or roost_cgroup_v2_edit_boot | default(false) }}"
        accept_limits: "{{ roost_accept_limits | default(omit) }}"
        memory_policy: "{{ roost_condor_settings_memory_policy | default(omit) }}"
      condor_settings:
        enabled: "{{ roost_condor_settings_enabled | default(true) }}"
        base_cgroup: "{{ roost_condor_settings_base_cgroup | default(omit) }}"
        memory_policy: "{{ roost_condor_settings_memory_policy | default(omit) }}"
        memory_limit_expr: "{{ roost_condor_settings_memory_limit_expr | default(omit) }}"
        disable_swap: "{{ roost_condor_settings_disable_swap | default(omit) }}"
        ignore_cache: "{{ roost_condor_settings_ignore_cache | default(omit) }}"
        slot_users: "{{ roost_condor_settings_slot_users | default(omit) }}"
        extra: "{{ roost_condor_settings_extra | default(omit) }}"
        accept_limits: "{{ roost_accept_limits | default(omit) }}"
        render_only: "{{ roost_render_only | default(omit) }}"
      pid_namespaces:
        enabled: "{{ roost_pid_namespaces_enabled | default(false) }}"
        with_gpus: "{{ roost_pid_namespaces_with_gpus | default(omit) }}"
        render_only: "{{ roost_render_only | default(omit) }}"
      job_escapes:
        enabled: "{{ roost_job_escapes_enabled | default(false) }}"
        job_accounts: "{{ roost_job_accounts | default(omit) }}"
        job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
      signal_fence:
        enabled: "{{ roost_signal_fence_enabled | default(false) }}"
        mode: "{{ roost_signal_fence_mode | default(omit) }}"
        object: "{{ roost_signal_fence_object | default(omit) }}"
      signal_audit:
        enabled: "{{ roost_signal_audit_enabled | default(false) }}"
      watch:
        enabled: "{{ roost_watch_enabled | default(false) }}"
        interval: "{{ roost_watch_interval | default(omit) }}"
        repair: "{{ roost_watch_repair | default(omit) }}"
        ignore_rules: "{{ roost_watch_ignore_rules | default(omit) }}"
        textfile_dir: "{{ roost_watch_textfile_dir | default(omit) }}"
        classad: "{{ roost_watch_classad | default(omit) }}"
        job_accounts: "{{ roost_job_accounts | default(omit) }}"
        job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
        exempt_accounts: "{{ roost_exempt_accounts | default(omit) }}"
        exempt_units: "{{ roost_exempt_units | default(omit) }}"
        exempt_cgroups: "{{ roost_exempt_cgroups | default(omit) }}"
        whole_commands: "{{ roost_whole_commands | default(omit) }}"
        exemptions_checked: true
        min_age: "{{ roost_min_age | default(omit) }}"
        grace: "{{ roost_repair_grace | default(omit) }}"
        max_jobs: "{{ roost_repair_max_jobs | default(omit) }}"
        check_timeout: "{{ roost_timeout | default(omit) }}"
        defer_reload: "{{ roost_defer_reload | default(omit) }}"
        render_only: "{{ roost_render_only | default(omit) }}"
  register: roost_look
  ignore_errors: true

- name: Note what was seen
  ansible.builtin.set_fact:
    roost_audit_result: &audit "{{ roost_look.audit | default(roost_look) }}"
    roost_first_audit_result: *audit
    roost_is_execute_node: "{{ roost_look.audit.status | default('skipped') != 'skipped' }}"
    roost_failure: {}
    roost_systemd_delegation_result: "{{ roost_look.idle.systemd_delegation | default(roost_not_run) }}"
    roost_cgroup_v2_result: "{{ roost_look.idle.cgroup_v2 | default(roost_not_run) }}"
    roost_condor_settings_result: "{{ roost_look.idle.condor_settings | default(roost_not_run) }}"
    roost_pid_namespaces_result: "{{ roost_look.idle.pid_namespaces | default(roost_not_run) }}"
    roost_job_escapes_result: "{{ roost_look.idle.job_escapes | default(roost_not_run) }}"
    roost_signal_fence_result: "{{ roost_look.idle.signal_fence | default(roost_not_run) }}"
    roost_signal_audit_result: "{{ roost_look.idle.signal_audit | default(roost_not_run) }}"
    roost_watch_result: "{{ roost_look.idle.watch | default(roost_not_run) }}"
  vars:
    roost_not_run: { changed: false, skipped: true }
