---
- name: Make systemd delegate cgroups to HTCondor
  roost.htcondor._with_variables:
    run: systemd_delegation
  register: roost_systemd_delegation_result
