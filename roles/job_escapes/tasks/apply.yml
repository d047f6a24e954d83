---
- name: Close cron, at and lingering to job accounts
  roost.htcondor._with_variables:
    run: job_escapes
  register: roost_job_escapes_result
