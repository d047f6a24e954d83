---
- name: Reboot the closed and empty node
  ansible.builtin.reboot:
    reboot_timeout: "{{ roost_rollout_plan.reboot_timeout }}"
    msg: Reboot by roost.htcondor.rollout
  register: roost_rollout_followup
  ignore_errors: true
