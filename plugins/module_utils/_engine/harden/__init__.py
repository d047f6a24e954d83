"""Roles, the gates that act for them, and the record of what was changed."""
