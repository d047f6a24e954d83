"""Decides who owns each process and each job cgroup."""
