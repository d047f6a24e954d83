---
- name: Roll settings out, a few nodes at a time
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: rollout
    roost_is_execute_node: "{{ roost_look.audit.status | default('skipped') != 'skipped' }}"
    roost_rollout_may_reboot: "{{ roost_rollout_reboot | default(false) }}"
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Check the rollout's options
      roost.htcondor._with_variables:
        run: _rollout_plan
        start: true
      run_once: true
      register: roost_rollout_plan

    - name: Look first
      ansible.builtin.import_tasks: tasks/first_look.yml

    - name: Check the exemptions
      ansible.builtin.import_tasks: tasks/check_exemptions.yml

    - name: See which nodes hardening would change
      check_mode: true
      diff: "{{ ansible_check_mode and ansible_diff_mode }}"
      when: roost_is_execute_node | bool
      block:
        - name: Predict
          ansible.builtin.import_tasks: tasks/roles.yml
          vars:
            roost_chosen_roles: "{{ roost_look.with_work | default([]) }}"

    - name: Roll out
      ansible.builtin.import_tasks: tasks/rollout_rounds.yml
      when: roost_options.chosen | length > 0

    - name: Report, where the tags have chosen no role
      ansible.builtin.include_tasks: tasks/report.yml
