---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role watch is off, and has changed nothing. To apply it, set roost_watch_enabled to true.
  when: not roost_watch_enabled | bool

- name: Check the exemptions, where no playbook of ours has
  when: roost_playbook is not defined
  block:
    - name: Look up the exempt accounts
      roost.htcondor.audit_info:
        exempt_accounts: "{{ roost_exempt_accounts }}"
        as_json: true
      register: roost_exemptions_result
      when: roost_watch_enabled | bool and roost_exempt_accounts is defined

    - name: Stop at an exempt account that no node has
      roost.htcondor.variable_check:
        exemptions_in: roost_exemptions_result
        folder: "{{ roost_report_dir | default(omit) }}"
      run_once: true

- name: Install the command roost and its timer
  roost.htcondor.watch:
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
  register: roost_watch_result
  when: roost_watch_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor.save_rendered:
    files: "{{ roost_watch_result.rendered }}"
    folder: "{{ roost_report_dir | default(omit) }}"
  when: roost_watch_result.rendered | default({}) | length > 0
