---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role condor_settings is off, and has changed nothing. To apply it, set roost_condor_settings_enabled to true.
  when: not roost_condor_settings_enabled | bool

- name: Prove and install HTCondor's containment settings
  roost.htcondor.condor_settings:
    base_cgroup: "{{ roost_condor_settings_base_cgroup | default(omit) }}"
    memory_policy: "{{ roost_condor_settings_memory_policy | default(omit) }}"
    memory_limit_expr: "{{ roost_condor_settings_memory_limit_expr | default(omit) }}"
    disable_swap: "{{ roost_condor_settings_disable_swap | default(omit) }}"
    ignore_cache: "{{ roost_condor_settings_ignore_cache | default(omit) }}"
    slot_users: "{{ roost_condor_settings_slot_users | default(omit) }}"
    extra: "{{ roost_condor_settings_extra | default(omit) }}"
    accept_limits: "{{ roost_accept_limits | default(omit) }}"
    render_only: "{{ roost_render_only | default(omit) }}"
  register: roost_condor_settings_result
  when: roost_condor_settings_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor.save_rendered:
    files: "{{ roost_condor_settings_result.rendered }}"
    folder: "{{ roost_report_dir }}"
  when: roost_condor_settings_result.rendered | default({}) | length > 0
