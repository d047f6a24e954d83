---
# No name here is a template: before ansible-core 2.19, a file that is included by one cannot import another.
- name: Call the nodes that are needed
  ansible.builtin.include_tasks: rollout_turn.yml
  when: inventory_hostname in roost_rollout_plan.hosts

- name: Choose the next steps
  roost.htcondor._rollout_plan:
  run_once: true
  register: roost_rollout_plan

- name: Finish
  ansible.builtin.include_tasks: rollout_finish.yml
  when: roost_rollout_plan.finished
