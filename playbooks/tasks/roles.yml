---
- name: Apply the roles, and stop at the first that fails
  block:
    # A role that is off by default is entered once its switch is set at all, so that its argument spec checks the value.
    - name: Apply a role
      ansible.builtin.include_role:
        name: roost.htcondor.{{ roost_role }}
      loop: "{{ roost_default_roles + roost_optional_roles | select('in', roost_switches) | list }}"
      loop_control:
        loop_var: roost_role
      vars:
        roost_default_roles: [systemd_delegation, cgroup_v2, condor_settings, pid_namespaces]
        roost_optional_roles: [job_escapes, signal_fence, signal_audit, watch]
        roost_switches: "{{ query('ansible.builtin.varnames', '^roost_.*_enabled$') | map('regex_replace', '^roost_|_enabled$', '') | list }}"
  rescue:
    - name: Note the failure for the report
      ansible.builtin.set_fact:
        roost_failure:
          failed: true
          msg: "{{ ansible_failed_result.msg | default('a role failed') }}"
