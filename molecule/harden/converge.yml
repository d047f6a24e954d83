---
- name: Harden
  ansible.builtin.import_playbook: roost.htcondor.harden
  vars:
    roost_condor_settings_memory_policy: hard
    roost_job_accounts: [alice]
    roost_job_escapes_enabled: true
    roost_pid_namespaces_enabled: true
    roost_signal_audit_enabled: true
    roost_signal_fence_enabled: true
    roost_watch_enabled: true
