---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Make systemd delegate cgroups to HTCondor
  roost.htcondor.systemd_delegation:
    defer_reload: "{{ roost_defer_reload | default(omit) }}"
  register: roost_systemd_delegation_result
  when: roost_systemd_delegation_enabled | bool
