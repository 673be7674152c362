"""Payments, and the statuses and texts that follow from them."""
