---
argument_specs:
  main:
    short_description: Make systemd delegate cgroups to HTCondor
    description: Make systemd delegate cgroups to HTCondor.
    author: The roost.htcondor maintainers
    options:
      roost_systemd_delegation_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: true
      roost_defer_reload:
        description: >-
          Leave every daemon-reload pending.
        type: bool
        default: false
      roost_accept_limits:
        description: >-
          Go ahead also where jobs would then get limits that they do not have now.
        type: bool
        default: false
