"""The controller's half of a rollout."""
