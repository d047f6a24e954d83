---
- name: Give each job a PID namespace where that works
  roost.htcondor._with_variables:
    run: pid_namespaces
  register: roost_pid_namespaces_result

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_pid_namespaces_result.rendered }}"
  when: roost_pid_namespaces_result.rendered | default({}) | length > 0
