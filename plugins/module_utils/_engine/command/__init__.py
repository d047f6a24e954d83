"""The command roost, and what its timer does between Ansible's runs."""
