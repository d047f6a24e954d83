---
- name: Take the next step
  roost.htcondor.rollout_step:
    step: "{{ roost_rollout_plan.steps[inventory_hostname] }}"
    campaign: "{{ roost_rollout_plan.campaign }}"
    reason: "{{ roost_rollout_plan.halted_by }}"
    name: "{{ roost_rollout_plan.name }}"
    soak: "{{ roost_rollout_plan.soak }}"
  register: roost_rollout_step
  ignore_errors: true

- name: Harden
  ansible.builtin.include_tasks: rollout_harden.yml
  when: roost_rollout_step.followup | default('') == 'harden'

- name: Maintain
  ansible.builtin.include_tasks: rollout_maintain.yml
  when: roost_rollout_step.followup | default('') == 'maintain'

- name: Reboot
  ansible.builtin.include_tasks: rollout_reboot.yml
  when: roost_rollout_step.followup | default('') == 'reboot'
