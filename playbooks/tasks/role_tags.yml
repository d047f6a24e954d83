---
- name: Offer the tags to --list-tags
  ansible.builtin.meta: noop
  tags:
    - systemd_delegation
    - cgroup_v2
    - condor_settings
    - pid_namespaces
    - job_escapes
    - signal_fence
    - signal_audit
    - watch
