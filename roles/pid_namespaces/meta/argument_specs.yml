---
argument_specs:
  main:
    short_description: Give each job a PID namespace where that works
    description: Give each job a PID namespace where that works.
    author: The roost.htcondor maintainers
    options:
      roost_pid_namespaces_enabled:
        description: >-
          If unset, they are turned on only where no probe job ends in another way. With true, they are turned on
          anyway, with a warning, unless a job that ran would fail. With false, nothing is changed or undone.
        type: bool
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
