---
- name: Harden
  ansible.builtin.import_tasks: roles.yml
  vars:
    roost_chosen_roles: "{{ roost_look.enabled }}"  # The first look may be days old.

- name: Note that the node is hardened, or give it its settings back
  roost.htcondor.rollout_step:
    step: "{{ 'fail' if roost_failure else 'hardened' }}"
    reason: "{{ roost_failure.msg | default('') }}"
  register: roost_rollout_followup
  ignore_errors: true
