"""The rentals rules again, from docs/rentals.md, with the standard library alone.

`Model` takes the app's writes with their times, and gives each status on a date. `texts_due` gives
each text. Both work everything out afresh, and know nothing of when a function ran.
"""
