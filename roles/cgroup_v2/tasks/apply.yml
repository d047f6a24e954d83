---
- name: Make the next boot use cgroup v2
  roost.htcondor._with_variables:
    run: cgroup_v2
  register: roost_cgroup_v2_result
