---
- name: Give each job a PID namespace where that works
  roost.htcondor._with_variables:
    run: pid_namespaces
    save_rendered: true
  register: roost_pid_namespaces_result
