"""Check the states and the inboxes against the Chats table, for `afterwrite verify`."""
