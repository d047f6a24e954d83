---
- name: Give each job a PID namespace where that works
  roost.htcondor.pid_namespaces:
    with_gpus: "{{ roost_pid_namespaces_with_gpus }}"
    render_only: "{{ roost_render_only }}"
  register: roost_pid_namespaces_result
  when: roost_pid_namespaces_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor.save_rendered:
    files: "{{ roost_pid_namespaces_result.rendered }}"
    folder: "{{ roost_report_dir }}"
  when: roost_pid_namespaces_result.rendered | default({}) | length > 0
