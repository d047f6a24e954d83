"""Judges a node by the rules."""
