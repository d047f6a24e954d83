"""Reads a node into an immutable Node. Nothing here writes."""
