---
- name: Harden HTCondor execute nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: harden
    roost_is_execute_node: "{{ roost_look.audit.status | default('skipped') != 'skipped' }}"
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Look first
      ansible.builtin.import_tasks: tasks/first_look.yml

    - name: Check the exemptions
      ansible.builtin.import_tasks: tasks/check_exemptions.yml

    - name: Harden
      ansible.builtin.import_tasks: tasks/roles.yml
      vars:
        roost_chosen_roles: "{{ roost_look.with_work | default([]) }}"
      when: roost_is_execute_node | bool

    - name: Audit again
      ansible.builtin.import_tasks: tasks/audit_again.yml
      when: roost_is_execute_node | bool and roost_look.with_work | length > 0

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
