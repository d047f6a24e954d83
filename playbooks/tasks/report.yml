---
- name: Write the report
  roost.htcondor._with_variables:
    run: fleet_report
    playbook: "{{ roost_playbook }}"
  run_once: true
  register: roost_report

- name: Publish the summary
  ansible.builtin.set_stats:
    data:
      roost: "{{ roost_report.summary }}"
    aggregate: false
  run_once: true

- name: Set the exit status
  ansible.builtin.fail:
    msg: "{{ roost_stop | default('', true) or roost_report.reason_to_fail }}"
  run_once: true
  when: (roost_stop | default('', true) or roost_report.reason_to_fail) | length > 0
