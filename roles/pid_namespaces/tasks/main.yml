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
  roost.htcondor.pid_namespaces:
    with_gpus: "{{ roost_pid_namespaces_with_gpus | default(omit) }}"
    render_only: "{{ roost_render_only | default(omit) }}"
  register: roost_pid_namespaces_result
  when: roost_pid_namespaces_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor.save_rendered:
    files: "{{ roost_pid_namespaces_result.rendered }}"
    folder: "{{ roost_report_dir }}"
  when: roost_pid_namespaces_result.rendered | default({}) | length > 0
