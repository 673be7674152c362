"""Removes one guard at a time from the layer, and shows that a named test then fails."""
