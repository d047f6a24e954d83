---
# A site's nodes and all its variables. docs/variables.md has the others.
all:
  children:
    execute_nodes:
      hosts:
        wn[001:002]:
  vars:
    # Who runs jobs, so that what they leave under cron, at or a login is seen.
    roost_job_accounts: ["atlas*", "cms*"]

    # Jobs get the memory limit that they ask for. One that uses more is held.
    roost_accept_limits: true

    # Each node checks itself every five minutes, ends orphans, and stops when it swallows jobs.
    roost_watch_enabled: true
    roost_watch_repair: true
    roost_watch_quarantine: true

    # At most this many nodes are closed at once.
    roost_rollout_max_closed: 10%

    # What the site knows and accepts.
    roost_waivers:
      - match: rule == 'cgroup-v1' && starts_with(host, 'el8-')
        reason: These nodes are about to retire.
