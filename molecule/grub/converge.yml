---
- name: Roll out, with a reboot
  ansible.builtin.import_playbook: roost.htcondor.rollout
  vars:
    roost_rollout_reboot: true
    roost_rollout_poll: 1
