"""Errors, escaping, durations and versions. It knows of nothing else."""
