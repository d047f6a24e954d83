---
- name: Harden HTCondor execute nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: harden
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Offer the tags
      ansible.builtin.import_tasks: tasks/role_tags.yml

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
      ansible.builtin.include_tasks: tasks/read_node.yml
      when: roost_is_execute_node | bool and roost_look.with_work | length > 0 and not ansible_check_mode

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
