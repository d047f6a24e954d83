---
# Incident E on HTCondor 23.9.6: audit, then repair beside a live job of the same account.
scenario:
  test_sequence:
    - create
    - side_effect
    - check
    - verify checked
    - converge
    - idempotence
    - verify
    - destroy
