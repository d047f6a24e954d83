"""The command roost, with what its timer and its service run."""
