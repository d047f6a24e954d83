---
- name: Repair
  ansible.builtin.import_playbook: roost.htcondor.repair
  vars:
    roost_min_age: 0
