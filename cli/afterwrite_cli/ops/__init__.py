"""See and repair: what the failures, status and verify commands do."""
