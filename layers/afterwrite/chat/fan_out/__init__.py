"""Put each message into its recipients' inboxes, and keep the copies true to it.

`stream` and `worker` are the two ways in. Both take the same three steps:

1. `messages` saves what a message now says, as its *state*.
2. `audience` fixes who receives it, a *page* of recipients at a time.
3. `delivery` writes one page's copies and threads.

`removal` serves clears, deleted chats and erased users, and `audit` serves `verify`.
"""
