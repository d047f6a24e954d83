---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Install the command roost and its timer
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
