---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: >-
        The first release. It has the playbooks audit, repair, harden, rollout, revert and explain, and the roles
        systemd_delegation, cgroup_v2, condor_settings, pid_namespaces, job_escapes, signal_fence, signal_audit and
        watch.
