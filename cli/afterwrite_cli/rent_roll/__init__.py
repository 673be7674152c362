"""A rent roll in a spreadsheet: read it, and bring it into the books."""
