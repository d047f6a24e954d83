"""A rollout: the steps that one node takes, and the choice of which nodes take them."""
