---
- name: Audit the node again
  roost.htcondor._with_variables:
    run: audit_info
    as_json: true
  register: roost_audit_result
  ignore_errors: true
  when: not ansible_check_mode
