"""The one way to derive data: file facts, decide from them, write the outcome, check by a scan.

Read in this order: `facts`, `rules`, `run`. docs/architecture.md says why it cannot go wrong.
"""
