"""The steps that one node takes in a rollout."""
