---
- name: Harden
  ansible.builtin.import_tasks: roles.yml

- name: Note that the node is hardened, or give it its settings back
  roost.htcondor.rollout_step:
    step: "{{ 'fail' if roost_failure else 'hardened' }}"
    reason: "{{ roost_failure.msg | default('') }}"
  register: roost_rollout_followup
  ignore_errors: true
