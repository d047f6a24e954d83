---
- name: Audit HTCondor execute nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: audit
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit
      ansible.builtin.import_tasks: tasks/read_node.yml

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
