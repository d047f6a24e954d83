---
- name: Maintain
  ansible.builtin.include_tasks: rollout_maintain.yml
  when: roost_rollout_step.followup == 'tasks'

- name: Reboot the closed and empty node
  ansible.builtin.reboot:
    reboot_timeout: "{{ roost_rollout_plan.reboot_timeout }}"
    # shutdown has logind schedule it, which an SELinux policy can forbid.
    reboot_command: systemctl reboot --message=roost.htcondor.rollout
  register: roost_reboot_result
  ignore_errors: true
  when: roost_rollout_step.followup == 'reboot'
