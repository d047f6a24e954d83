---
- name: Audit the node
  roost.htcondor._with_variables:
    run: audit_info
    as_json: true
  register: roost_first_audit_result
  ignore_errors: true
  tags: ["{{ roost_offered_tags }}"]
