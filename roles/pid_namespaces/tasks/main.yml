---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role pid_namespaces is off, and has changed nothing. To apply it, set roost_pid_namespaces_enabled to true.
  when: not roost_pid_namespaces_enabled | bool

- name: Give each job a PID namespace where that works
  roost.htcondor._with_variables:
    run: pid_namespaces
  register: roost_pid_namespaces_result
  when: roost_pid_namespaces_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_pid_namespaces_result.rendered }}"
  when: roost_pid_namespaces_result.rendered | default({}) | length > 0
