---
argument_specs:
  main:
    short_description: Close cron, at and lingering to job accounts
    description: Close cron, at and lingering to job accounts.
    author: The roost.htcondor maintainers
    options:
      roost_job_escapes_enabled:
        description: >-
          Apply the role. A role that is off changes nothing, and undoes nothing.
        type: bool
        default: false
      roost_job_accounts:
        description: >-
          Accounts that run jobs: names, shell patterns, @groups, uids or uid ranges.
        type: list
        elements: str
      roost_job_only_accounts:
        description: >-
          Accounts that do nothing but run jobs, in the same form.
        type: list
        elements: str
