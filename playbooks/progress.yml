---
- name: Show where a rollout stands
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: progress
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit
      ansible.builtin.import_tasks: tasks/read_node.yml

    - name: Read where the node stands
      roost.htcondor.rollout_step:
        step: status
        close_command: "{{ roost_rollout_close_command | default(omit) }}"
        open_command: "{{ roost_rollout_open_command | default(omit) }}"
        is_closed_command: "{{ roost_rollout_is_closed_command | default(omit) }}"
      register: roost_rollout_state
      ignore_errors: true

    - name: Add up the nodes
      roost.htcondor.rollout_plan:
        only_look: true
      run_once: true
      register: roost_rollout_plan

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
