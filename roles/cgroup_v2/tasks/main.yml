---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Make the next boot use cgroup v2
  roost.htcondor.cgroup_v2:
    edit_boot: "{{ roost_rollout_may_reboot | default(false) | bool or roost_cgroup_v2_edit_boot | default(false) }}"
  register: roost_cgroup_v2_result
  when: roost_cgroup_v2_enabled | bool
