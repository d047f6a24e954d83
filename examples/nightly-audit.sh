#!/bin/sh
# For cron, which mails what a command prints. This prints nothing unless a node has a critical finding or was not seen.
set -eu
cd "$(dirname "$0")"
# Whatever ansible.cfg says, so that the summary stands under its heading.
export ANSIBLE_STDOUT_CALLBACK=default ANSIBLE_DISPLAY_OK_HOSTS=true ANSIBLE_DISPLAY_SKIPPED_HOSTS=true

if ! ansible-playbook -i inventory.yml roost.htcondor.audit --forks 50 \
    -e roost_fail_on=critical -e roost_prune_older_than=180d < /dev/null > nightly-audit.log 2>&1
then
    # The summary, or all of it if the run never got that far.
    sed -n '/^TASK \[Summary\]/,/^PLAY RECAP/p' nightly-audit.log | grep . || cat nightly-audit.log
    exit 1
fi
