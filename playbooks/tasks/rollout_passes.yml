---
# Ansible has no while loop. The last pass ends the play.
- name: Make the next passes
  ansible.builtin.include_tasks: rollout_pass.yml
  loop: "{{ range(25) | list }}"
  loop_control:
    loop_var: roost_pass

- name: Go on
  ansible.builtin.include_tasks: rollout_passes.yml
