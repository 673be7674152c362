"""Shared trips: their items, table access and propagation."""
