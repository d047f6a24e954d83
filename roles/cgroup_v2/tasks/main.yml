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
  roost.htcondor._with_variables:
    run: cgroup_v2
  register: roost_cgroup_v2_result
  when: roost_cgroup_v2_enabled | bool
