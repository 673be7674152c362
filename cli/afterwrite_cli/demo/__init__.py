"""The demo's scenes. Each writes to a table, and shows what it then reads back."""
