"""What the role watch keeps on a node: its options, what it publishes, and the quarantine."""
