---
- name: Forget what earlier tasks asked for
  ansible.builtin.set_fact:
    roost_rollout_needs: nothing
    roost_maintenance_failure: ""

- name: Run the site's tasks on the closed and empty node
  # Otherwise tasks that never reached the node would count as done.
  ignore_unreachable: false
  block:
    - name: Run the site's tasks
      ansible.builtin.include_tasks: "{{ roost_rollout_plan.task_file }}"

    - name: Check what they have asked for
      ansible.builtin.assert:
        that: roost_rollout_needs in ['nothing', 'restart', 'reboot']
        fail_msg: roost_rollout_needs must be restart or reboot
        quiet: true
  rescue:
    - name: Note their failure
      ansible.builtin.set_fact:
        roost_rollout_needs: nothing
        roost_maintenance_failure: >-
          {{ ansible_failed_task.name | default('a task', true) }}: {{ ansible_failed_result.msg | default('it failed') }}
          {{ ansible_failed_result.stderr_lines | default([]) | last | default('') }}
