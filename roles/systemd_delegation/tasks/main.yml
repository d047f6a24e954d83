---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role systemd_delegation is off, and has changed nothing. To apply it, set roost_systemd_delegation_enabled to true.
  when: not roost_systemd_delegation_enabled | bool

- name: Make systemd delegate cgroups to HTCondor
  roost.htcondor._with_variables:
    run: systemd_delegation
  register: roost_systemd_delegation_result
  when: roost_systemd_delegation_enabled | bool
