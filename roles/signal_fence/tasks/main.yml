---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role signal_fence is off, and has changed nothing. To apply it, set roost_signal_fence_enabled to true.
  when: not roost_signal_fence_enabled | bool

- name: Keep a signal inside the sender's PID namespace
  roost.htcondor._with_variables:
    run: signal_fence
  register: roost_signal_fence_result
  when: roost_signal_fence_enabled | bool
