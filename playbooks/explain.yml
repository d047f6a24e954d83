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
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    # ansible-lint takes the option until for the keyword.
    - name: Ask the schedds  # noqa: jinja[spacing]
      roost.htcondor.pool_history:
        pool: "{{ roost_pool | default(htcondor_pool) | default(omit) }}"
        job: "{{ roost_explain_job | default(omit) }}"
        since: "{{ roost_explain_since | default(omit) }}"
        until: "{{ roost_explain_until | default(omit) }}"
        timezone: "{{ roost_explain_timezone | default(omit) }}"
        owner: "{{ roost_explain_owner | default(omit) }}"
        constraint: "{{ roost_explain_constraint | default(omit) }}"
        whole_commands: "{{ roost_whole_commands | default(omit) }}"
        timeout: "{{ roost_timeout | default(omit) }}"
      run_once: true
      register: roost_pool_history
      when:
        - roost_explain_log_dir is not defined
        - roost_pool | default(htcondor_pool) | default('') | length > 0
          or roost_explain_owner is defined or roost_explain_constraint is defined

    - name: Read the logs  # noqa: jinja[spacing]
      roost.htcondor.job_exit_info:
        job: "{{ roost_explain_job | default(omit) }}"
        since: "{{ roost_explain_since | default(omit) }}"
        until: "{{ roost_explain_until | default(omit) }}"
        log_dir: "{{ roost_explain_log_dir | default(omit) }}"
        timezone: "{{ roost_explain_timezone | default(omit) }}"
        timeout: "{{ roost_timeout | default(omit) }}"
        whole_commands: "{{ roost_whole_commands | default(omit) }}"
        as_json: true
      register: roost_explain_result
      ignore_errors: true
      when: inventory_hostname in roost_pool_history.nodes | default([inventory_hostname])

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
