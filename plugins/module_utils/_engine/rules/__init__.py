"""Pure functions from a Scene to findings."""
