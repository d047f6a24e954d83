"""The variables, tags and hosts that a run is given."""
