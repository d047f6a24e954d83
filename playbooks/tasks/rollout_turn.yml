---
# This task goes on from pass to pass, until a node needs one of the followups below.
- name: Take the steps
  roost.htcondor._with_variables:
    run: _rollout_step
  register: roost_rollout_step
  ignore_errors: true

- name: Harden
  ansible.builtin.import_tasks: roles.yml
  vars:
    # Also those that had no work in the first look, which may be days old.
    roost_chosen_roles: "{{ roost_look.enabled if roost_rollout_step.followup | default('') == 'roles' else [] }}"
    roost_rollout_may_reboot: "{{ roost_rollout_step.may_reboot | default(false) }}"

- name: Maintain or reboot
  ansible.builtin.include_tasks: rollout_disrupt.yml
  when: roost_rollout_step.followup | default('') in ['tasks', 'reboot']
