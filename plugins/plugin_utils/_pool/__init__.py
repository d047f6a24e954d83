"""Asks the pool from the controller, through HTCondor's own bindings and with its own authentication."""
