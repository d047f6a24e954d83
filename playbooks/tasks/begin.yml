---
# Every task runs whatever the tags are, so that the report is written. This one says which parts the tags choose.
# With an empty roost_hosts the play is for all hosts, so that this task runs and refuses it.
- name: Check the options before any node is touched
  roost.htcondor.fleet_report:
    playbook: "{{ roost_playbook }}"
    folder: "{{ roost_report_dir | default(omit) }}"
    fail_on: "{{ roost_fail_on | default(omit) }}"
    waivers: "{{ roost_waivers | default(omit) }}"
    prune_older_than: "{{ roost_prune_older_than | default(omit) }}"
    csv_period: "{{ roost_csv_period | default(omit) }}"
    compare_with: "{{ roost_compare_with | default(omit) }}"
    reviewed_report: "{{ roost_repair_reviewed_report | default(omit) if roost_playbook == 'repair' else omit }}"
    wanted_hosts: "{{ query('ansible.builtin.inventory_hostnames', roost_hosts) if roost_hosts | default('') else omit }}"
    slices: "{{ roost_slices | default(omit) }}"
    validate_only: true
  run_once: true
  register: roost_options
