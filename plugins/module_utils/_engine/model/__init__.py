"""What was seen on a node, what the site has asked for, and what is reported."""
