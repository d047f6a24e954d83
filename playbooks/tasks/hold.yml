---
- name: Set or lift the hold
  roost.htcondor._with_variables:
    run: _hold
    by: "{{ roost_options.user }}"
  register: roost_hold_result
  ignore_errors: true
  when: roost_options.chosen | length > 0

- name: Audit again  # noqa: no-handler
  ansible.builtin.import_tasks: audit_again.yml
  when: roost_hold_result is changed

- name: Report
  ansible.builtin.import_tasks: report.yml
