---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Record who sends SIGKILL
  roost.htcondor.signal_audit:
  register: roost_signal_audit_result
  when: roost_signal_audit_enabled | bool
