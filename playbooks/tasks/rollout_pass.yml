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

# No name here is a template: before ansible-core 2.19, a file that is included by one cannot import another.
- name: Finish
  ansible.builtin.include_tasks: rollout_finish.yml
  when: roost_rollout_plan.finished

- name: Take the step
  ansible.builtin.include_tasks: rollout_step.yml
  when: inventory_hostname in roost_rollout_plan.steps
