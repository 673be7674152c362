"""afterwrite beside the usual way of doing the same. docs/performance.md has the method."""
