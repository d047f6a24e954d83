---
argument_specs:
  main:
    short_description: Record who sends SIGKILL
    description: Record who sends SIGKILL.
    author: The roost.htcondor maintainers
    options:
      roost_signal_audit_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: false
