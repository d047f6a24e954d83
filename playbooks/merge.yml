---
- name: Merge the reports of several slices or runs
  hosts: localhost
  gather_facts: false
  tags: always
  vars:
    roost_playbook: merge
  tasks:
    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
