"""The HTTP and WebSocket APIs. They check who may do what; the domains do it."""
