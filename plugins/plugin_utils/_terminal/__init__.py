"""The summary for a person at a terminal."""
