"""Small things that know nothing of playbooks or reports."""
