"""The `afterwrite` command. Never deployed."""
