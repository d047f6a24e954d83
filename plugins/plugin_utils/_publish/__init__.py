"""Puts a run's files into the report's folder."""
