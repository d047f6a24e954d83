"""The pool's state over time, which is kept beside the reports."""
