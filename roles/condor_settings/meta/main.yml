---
galaxy_info:
  author: The roost.htcondor maintainers
  description: Prove and install HTCondor's containment settings
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
