---
- name: Record who sends SIGKILL
  roost.htcondor._with_variables:
    run: signal_audit
  register: roost_signal_audit_result
