---
# Of the roles only watch uses them, and it may be on for only some hosts.
- name: Stop at an exemption that is mistyped
  roost.htcondor._with_variables:
    run: variable_check
    exemptions_in: roost_audit_result
  run_once: true
  when: >-
    roost_watch_enabled | default(false) | bool or ansible_play_hosts_all | map('extract', hostvars)
    | map(attribute='roost_watch_enabled', default=false) | map('bool') | select | list | length > 0
