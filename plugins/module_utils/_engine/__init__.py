"""Observes an execute node, decides who owns each process, judges and repairs. Standard library only."""
