---
# For a site's own play. Our playbooks make these checks once, and go straight to apply.yml.
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role signal_recorder is off, and has changed nothing. To apply it, set roost_signal_recorder_enabled to true.
  when: not roost_signal_recorder_enabled | bool

- name: Apply the role
  ansible.builtin.import_tasks: apply.yml
  when: roost_signal_recorder_enabled | bool
