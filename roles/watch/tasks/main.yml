---
# For a site's own play. Our playbooks make these checks once, and go straight to apply.yml.
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role watch is off, and has changed nothing. To apply it, set roost_watch_enabled to true.
  when: not roost_watch_enabled | bool

- name: Look up the exempt accounts
  roost.htcondor.audit_info:
    exempt_accounts: "{{ roost_exempt_accounts }}"
    as_json: true
  register: roost_exemptions_result
  when: roost_watch_enabled | bool and roost_exempt_accounts is defined

- name: Stop at an exempt account that no node has
  roost.htcondor._with_variables:
    run: variable_check
    exemptions_in: roost_exemptions_result
  run_once: true

- name: Apply the role
  ansible.builtin.import_tasks: apply.yml
  when: roost_watch_enabled | bool
