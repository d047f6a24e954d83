---
- name: Write the report
  roost.htcondor.fleet_report:
    playbook: "{{ roost_playbook }}"
    folder: "{{ roost_report_dir | default(omit) }}"
    fail_on: "{{ roost_fail_on | default(omit) }}"
    waivers: "{{ roost_waivers | default(omit) }}"
    prune_older_than: "{{ roost_prune_older_than | default(omit) }}"
    csv_period: "{{ roost_csv_period | default(omit) }}"
    compare_with: "{{ roost_compare_with | default(omit) }}"
    merge: "{{ roost_merge_reports | default([]) if roost_playbook == 'merge' else omit }}"
    pool: "{{ roost_pool | default(omit) }}"
    timeout: "{{ roost_timeout | default(omit) }}"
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
