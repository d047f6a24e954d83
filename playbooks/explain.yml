---
- name: Say why jobs died
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: explain
  tasks:
    - name: Check the options, and ask the schedds if there is a pool
      roost.htcondor._begin_explain:
        wanted_hosts: "{{ query('ansible.builtin.inventory_hostnames', roost_hosts) if roost_hosts | default('') else omit }}"
        pool: "{{ roost_pool | default(htcondor_pool) | default('') }}"
        ask_schedds: >-
          {{ roost_explain_log_dir is not defined and (roost_pool | default(htcondor_pool) | default('', true) | length > 0
          or roost_explain_owner is defined or roost_explain_constraint is defined) }}
      run_once: true
      register: roost_pool_history

    - name: Read the logs
      roost.htcondor._with_variables:
        run: job_exit_info
        as_json: true
      register: roost_explain_result
      ignore_errors: true
      when: inventory_hostname in roost_pool_history.nodes | default([inventory_hostname])

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
