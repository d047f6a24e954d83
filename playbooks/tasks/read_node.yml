---
- name: Audit the node
  roost.htcondor.audit_info:
    job_accounts: "{{ roost_job_accounts | default(omit) }}"
    job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
    exempt_accounts: "{{ roost_exempt_accounts | default(omit) }}"
    exempt_units: "{{ roost_exempt_units | default(omit) }}"
    exempt_cgroups: "{{ roost_exempt_cgroups | default(omit) }}"
    whole_commands: "{{ roost_whole_commands | default(omit) }}"
    timeout: "{{ roost_timeout | default(omit) }}"
    as_json: true
  register: roost_audit_result
  ignore_errors: true
