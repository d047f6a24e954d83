---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Make the next boot use cgroup v2
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
