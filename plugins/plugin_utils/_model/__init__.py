"""The playbooks, what their tasks have registered, and the parts of a report."""
