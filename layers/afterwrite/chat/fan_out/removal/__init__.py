"""Take words out of inboxes: a cleared thread, a deleted chat, an erased user."""
