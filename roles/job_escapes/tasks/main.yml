---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role job_escapes is off, and has changed nothing. To apply it, set roost_job_escapes_enabled to true.
  when: not roost_job_escapes_enabled | bool

- name: Close cron, at and lingering to job accounts
  roost.htcondor._with_variables:
    run: job_escapes
  register: roost_job_escapes_result
  when: roost_job_escapes_enabled | bool
