---
argument_specs:
  main:
    short_description: Install the command roost and its timer
    description: Install the command roost and its timer.
    author: The roost.htcondor maintainers
    options:
      roost_watch_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: false
      roost_watch_interval:
        description: >-
          Seconds from the end of one check to the start of the next, give or take a tenth. At first 300.
        type: raw
      roost_watch_repair:
        description: >-
          End orphans and remove stale cgroups before each check. At first false.
        type: bool
      roost_watch_ignore_rules:
        description: >-
          The ids of rules to leave out of roost audit, the metrics and the ClassAd.
        type: list
        elements: str
      roost_watch_textfile_dir:
        description: >-
          The folder of node_exporter's textfile collector, if it is not a usual one. With absent, it is a usual one again.
        type: str
      roost_watch_classad:
        description: >-
          Publish the last result in the machine's ClassAd. At first true.
        type: bool
