---
argument_specs:
  main:
    short_description: Give each job a PID namespace where that works
    description: Give each job a PID namespace where that works.
    author: The roost.htcondor maintainers
    options:
      roost_pid_namespaces_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: false
      roost_pid_namespaces_with_gpus:
        description: >-
          Turn them on even if the node has GPUs.
        type: bool
        default: false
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
