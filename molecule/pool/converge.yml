---
- name: Roll out
  ansible.builtin.import_playbook: roost.htcondor.rollout
  vars:
    roost_rollout_restart: true
    roost_rollout_max_closed: 1
    roost_rollout_poll: 1
