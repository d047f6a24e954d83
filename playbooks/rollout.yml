---
- name: Roll settings out, a few nodes at a time
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: rollout
    roost_rollout_may_reboot: "{{ roost_rollout_reboot | default(false) }}"
  module_defaults:
    roost.htcondor.rollout_plan:
      max_closed: "{{ roost_rollout_max_closed | default(omit) }}"
      max_closed_per_group: "{{ roost_rollout_max_closed_per_group | default(omit) }}"
      soak_jobs: "{{ roost_rollout_soak_jobs | default(omit) }}"
      soak_timeout: "{{ roost_rollout_soak_timeout | default(omit) }}"
      soak_required: "{{ roost_rollout_soak_required | default(omit) }}"
      task_file: "{{ roost_rollout_task_file | default(omit) }}"
      name: "{{ roost_rollout_name | default(omit) }}"
      canary: "{{ roost_rollout_canary | default(omit) }}"
      restart: "{{ roost_rollout_restart | default(omit) }}"
      reboot: "{{ roost_rollout_reboot | default(omit) }}"
      drain_timeout: "{{ roost_rollout_drain_timeout | default(omit) }}"
      reboot_timeout: "{{ roost_rollout_reboot_timeout | default(omit) }}"
      on_timeout: "{{ roost_rollout_on_timeout | default(omit) }}"
      poll: "{{ roost_rollout_poll | default(omit) }}"
      one_pass: "{{ roost_rollout_one_pass | default(omit) }}"
    roost.htcondor.rollout_step:
      close_command: "{{ roost_rollout_close_command | default(omit) }}"
      open_command: "{{ roost_rollout_open_command | default(omit) }}"
      is_closed_command: "{{ roost_rollout_is_closed_command | default(omit) }}"
      defer_reload: "{{ roost_defer_reload | default(omit) }}"
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Offer the tags
      ansible.builtin.import_tasks: tasks/role_tags.yml

    - name: Check the rollout's options
      roost.htcondor.rollout_plan:
        start: true
      run_once: true
      register: roost_rollout_plan

    - name: Look first
      ansible.builtin.import_tasks: tasks/first_look.yml

    - name: Check the exemptions
      ansible.builtin.import_tasks: tasks/check_exemptions.yml

    - name: Clear an earlier halt
      roost.htcondor.rollout_step:
        step: clear
        tasks_done: "{{ roost_rollout_tasks_done | default(omit) }}"
      register: roost_rollout_step
      ignore_errors: true
      when:
        - roost_is_execute_node | bool and roost_options.chosen | length > 0
        - roost_rollout_clear | default(false) | bool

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
      ansible.builtin.include_tasks: tasks/rollout_passes.yml
      when: roost_options.chosen | length > 0

    - name: Report, where the tags have chosen no role
      ansible.builtin.include_tasks: tasks/report.yml
