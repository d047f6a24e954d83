---
# A rollout over a real pool whose nodes run jobs.
scenario:
  test_sequence:
    - create
    - converge
    - verify
    - destroy
