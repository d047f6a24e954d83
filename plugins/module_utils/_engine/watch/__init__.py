"""What the timer does between Ansible runs: audit, repair on request, and publish."""
