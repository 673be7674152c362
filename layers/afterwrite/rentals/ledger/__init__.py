"""Every way into the Ledger: the stream, a look at the table, adoption, an upgrade, an erasure.

Each only gathers filings and hands them to `filing.file`. None decides or writes anything itself.
"""
