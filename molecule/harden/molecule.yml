---
# Every role that a container can take, on 23.9.6 and 25.x, beside a live job.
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
