---
- name: Audit
  ansible.builtin.import_playbook: roost.htcondor.audit
