---
- name: Revert
  ansible.builtin.import_playbook: roost.htcondor.revert
