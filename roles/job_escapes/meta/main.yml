---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Close cron, at and lingering to job accounts
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
