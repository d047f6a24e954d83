---
# Ansible has no while loop. The last round ends the play.
- name: Make the next rounds
  ansible.builtin.include_tasks: rollout_round.yml
  loop: "{{ range(roost_rollout_plan.batch) | list }}"
  loop_control:
    loop_var: roost_round

- name: Go on
  ansible.builtin.include_tasks: rollout_rounds.yml
