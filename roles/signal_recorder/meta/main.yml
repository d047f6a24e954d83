---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Record who sent each signal that kills a process of a job
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
