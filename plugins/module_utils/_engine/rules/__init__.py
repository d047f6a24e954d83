"""Pure functions from the facts to findings."""
