---
- name: Apply three roles on their own
  hosts: all
  gather_facts: false
  vars:
    roost_accept_limits: true
    roost_signal_audit_enabled: true
    roost_signal_fence_enabled: true
    roost_signal_fence_mode: observe
  roles:
    - roost.htcondor.systemd_delegation
    - roost.htcondor.signal_fence
    - roost.htcondor.signal_audit
