---
# For one rollout, with -e @rollout-variables.yml. They are not in the inventory, so that no other run restarts HTCondor.
roost_rollout_restart: true
roost_rollout_drain_timeout: 3d
roost_rollout_on_timeout: reopen
