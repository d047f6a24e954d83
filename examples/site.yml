---
# The roles in a site's own playbook. They restart nothing, and warn of each step that is left pending.
- name: Set up the execute nodes
  hosts: execute_nodes
  become: true
  gather_facts: false
  roles:
    - roost.htcondor.systemd_delegation
    - role: roost.htcondor.condor_settings
      vars:
        roost_condor_settings_disable_swap: true
    - roost.htcondor.watch
