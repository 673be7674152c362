"""Rentals' rules for the engine, all pure.

A property's group decides its tenancies, and gives each to its tenant's group. Read in this order:
`layout`, `records`, `properties`, `summary`, `tenants`.
"""
