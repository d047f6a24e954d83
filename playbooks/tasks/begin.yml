---
# Every task runs whatever the tags are, so that the report is written. This one says which parts the tags choose.
# With an empty roost_hosts the play is for all hosts, so that this task runs and refuses it.
- name: Check the options before any node is touched
  roost.htcondor._with_variables:
    run: fleet_report
    playbook: "{{ roost_playbook }}"
    wanted_hosts: "{{ query('ansible.builtin.inventory_hostnames', roost_hosts) if roost_hosts | default('') else omit }}"
    validate_only: true
  run_once: true
  register: roost_options
