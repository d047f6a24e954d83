---
# What needs a kernel of its own: memory limits, OOM kills, the fence, the recorder and the audit rules.
scenario:
  test_sequence:
    - create
    - check
    - verify checked
    - converge
    - idempotence
    - verify
    - side_effect
    - verify reverted
    - destroy
