---
- name: Lift the hold that a person has put on nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: open
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit first
      ansible.builtin.import_tasks: tasks/audit_first.yml

    - name: Open
      ansible.builtin.import_tasks: tasks/hold.yml
