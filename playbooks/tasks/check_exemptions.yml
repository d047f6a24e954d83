---
# Of the roles only watch uses them, and it may be on for only some hosts.
- name: Check the exemptions that watch would store
  roost.htcondor._with_variables:
    run: variable_check
    exemptions_in: roost_first_audit_result
  run_once: true
  when: >-
    roost_watch_enabled | default(false) | bool or ansible_play_hosts_all | map('extract', hostvars)
    | map(attribute='roost_watch_enabled', default=false) | map('bool') | select | list | length > 0
