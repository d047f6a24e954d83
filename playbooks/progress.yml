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

    - name: Ask every node
      roost.htcondor._with_variables:
        run: _rollout_plan
        start: true
        only_look: true
      run_once: true
      register: roost_rollout_plan

    - name: Read where the node stands
      roost.htcondor._with_variables:
        run: _rollout_step
      register: roost_rollout_step
      ignore_errors: true

    - name: Add up the nodes
      roost.htcondor._rollout_plan:
      run_once: true
      register: roost_rollout_plan

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
