"""Messages, and the inboxes that are derived from them."""
