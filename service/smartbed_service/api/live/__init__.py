"""From the live topic to the WebSockets."""
