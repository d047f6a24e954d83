---
- name: Audit
  ansible.builtin.import_tasks: read_node.yml

- name: Note which nodes can be worked on
  ansible.builtin.set_fact:
    roost_first_audit_result: "{{ roost_audit_result }}"
    roost_reached: "{{ roost_audit_result.status is defined }}"
    roost_is_execute_node: "{{ roost_audit_result.status | default('skipped') != 'skipped' }}"
    roost_failure: {}
