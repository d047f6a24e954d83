"""The command roost."""
