"""A node in memory, for the logic above the clients. The lab shows that real nodes answer alike."""
