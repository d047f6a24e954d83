---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Give each job a PID namespace where that works
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
