---
- name: Read where the node stands
  roost.htcondor.rollout_step:
    step: status
  register: roost_rollout_state
  ignore_errors: true

- name: Choose the next steps
  roost.htcondor.rollout_plan:
  run_once: true
  register: roost_rollout_plan

- name: Take the step, or finish
  ansible.builtin.include_tasks: "{{ 'rollout_finish.yml' if roost_rollout_plan.finished else 'rollout_step.yml' }}"
  when: roost_rollout_plan.finished or inventory_hostname in roost_rollout_plan.steps
