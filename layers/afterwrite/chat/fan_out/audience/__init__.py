"""Who receives a message, and which of its edits reach them."""
