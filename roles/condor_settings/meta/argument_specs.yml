---
argument_specs:
  main:
    short_description: Prove and install HTCondor's containment settings
    description: Prove and install HTCondor's containment settings.
    author: The roost.htcondor maintainers
    options:
      roost_condor_settings_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: true
      roost_condor_settings_base_cgroup:
        description: >-
          BASE_CGROUP, as a relative path. If unset, a sound value of the site's stays, and any other becomes
          htcondor, unless that would start a limit.
        type: str
      roost_condor_settings_memory_policy:
        description: >-
          CGROUP_MEMORY_LIMIT_POLICY. To ask for hard or custom is to accept memory limits.
        type: str
        choices: [hard, custom, none, absent]
      roost_condor_settings_memory_limit_expr:
        description: >-
          CGROUP_HARD_MEMORY_LIMIT_EXPR in MiB, for the policy custom.
        type: str
      roost_condor_settings_disable_swap:
        description: >-
          DISABLE_SWAP_FOR_JOB: true, false or absent.
        type: raw
      roost_condor_settings_ignore_cache:
        description: >-
          CGROUP_IGNORE_CACHE_MEMORY: true, false or absent.
        type: raw
      roost_condor_settings_slot_users:
        description: >-
          An existing account for each slot, by the slot's name.
        type: dict
      roost_condor_settings_extra:
        description: >-
          Other settings by name. Each value is one line, and can refer to other settings as $(NAME).
        type: dict
      roost_render_only:
        description: >-
          Prove HTCondor settings and save them under roost_report_dir on the controller, without writing them on the
          node.
        type: bool
        default: false
      roost_report_dir:
        description: >-
          The folder on the controller for reports and rendered settings.
        type: path
        default: roost-report
      roost_accept_limits:
        description: >-
          Go ahead also where jobs would then get limits that they do not have now.
        type: bool
        default: false
