---
- name: Check the options before any node is touched
  roost.htcondor.fleet_report:
    playbook: "{{ roost_playbook }}"
    folder: "{{ roost_report_dir | default(omit) }}"
    fail_on: "{{ roost_fail_on | default(omit) }}"
    waivers: "{{ roost_waivers | default(omit) }}"
    compare_with: "{{ roost_compare_with | default(omit) }}"
    reviewed_report: "{{ roost_repair_reviewed_report | default(omit) if roost_playbook == 'repair' else omit }}"
    validate_only: true
  run_once: true
  register: roost_options
