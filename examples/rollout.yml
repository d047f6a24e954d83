---
# Hardens the pool in waves. It restarts HTCondor on each node that needs it, once that node's jobs have ended.
- name: Roll out
  ansible.builtin.import_playbook: roost.htcondor.rollout
  vars:
    roost_rollout_restart: true
    roost_rollout_drain_timeout: 3d
