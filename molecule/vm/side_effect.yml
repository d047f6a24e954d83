---
- name: Revert
  hosts: all
  gather_facts: false
  tasks:
    - name: Undo the roles
      roost.htcondor.role_revert:
