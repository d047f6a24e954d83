---
- name: Write the report
  roost.htcondor._with_variables:
    run: fleet_report
    playbook: "{{ roost_playbook }}"
    show: false
  run_once: true
  register: roost_report

- name: Summary
  roost.htcondor._summary:
    reason_to_stop: "{{ roost_stop | default('', true) }}"
  run_once: true
