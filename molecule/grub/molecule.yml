---
# From cgroup v1 to v2 through a real GRUB and the rollout's reboot.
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
