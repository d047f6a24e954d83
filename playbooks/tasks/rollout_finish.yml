---
- name: Audit again
  ansible.builtin.import_tasks: audit_again.yml
  when: roost_is_execute_node | bool

- name: Report
  ansible.builtin.import_tasks: report.yml
  vars:
    roost_stop: "{{ roost_rollout_plan.reason_to_fail }}"

- name: End the rollout
  ansible.builtin.meta: end_play
