---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role signal_audit is off, and has changed nothing. To apply it, set roost_signal_audit_enabled to true.
  when: not roost_signal_audit_enabled | bool

- name: Record who sends SIGKILL
  roost.htcondor._with_variables:
    run: signal_audit
  register: roost_signal_audit_result
  when: roost_signal_audit_enabled | bool
