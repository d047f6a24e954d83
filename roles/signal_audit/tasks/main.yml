---
- name: Record who sends SIGKILL
  roost.htcondor.signal_audit:
  register: roost_signal_audit_result
  when: roost_signal_audit_enabled | bool
