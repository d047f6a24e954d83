---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role cgroup_v2 is off, and has changed nothing. To apply it, set roost_cgroup_v2_enabled to true.
  when: not roost_cgroup_v2_enabled | bool

- name: Make the next boot use cgroup v2
  roost.htcondor.cgroup_v2:
    edit_boot: "{{ roost_rollout_may_reboot | default(false) | bool or roost_cgroup_v2_edit_boot | default(false) }}"
    accept_limits: "{{ roost_accept_limits | default(omit) }}"
    memory_policy: "{{ roost_condor_settings_memory_policy | default(omit) }}"
  register: roost_cgroup_v2_result
  when: roost_cgroup_v2_enabled | bool
