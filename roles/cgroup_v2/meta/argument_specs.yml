---
argument_specs:
  main:
    short_description: Make the next boot use cgroup v2
    description: Make the next boot use cgroup v2.
    author: The roost.htcondor maintainers
    options:
      roost_cgroup_v2_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: true
      roost_cgroup_v2_edit_boot:
        description: >-
          Edit the boot entry. Otherwise the change is only described, except in a rollout that may reboot.
        type: bool
        default: false
      roost_accept_limits:
        description: >-
          Go ahead also where jobs would then get limits that they do not have now.
        type: bool
        default: false
