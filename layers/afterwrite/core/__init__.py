"""What every domain shares: the runners, table access, logs and settings."""
