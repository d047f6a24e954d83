"""Benchmarks: make bench, or make bench ARGS=NAME. docs/benchmarks.md has the methods and the figures."""
