"""Texts that go out at most once, each with a record of what became of it."""
