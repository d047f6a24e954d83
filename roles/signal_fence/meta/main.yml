---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Keep a signal inside the sender's PID namespace
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
