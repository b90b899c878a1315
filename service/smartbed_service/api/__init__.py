"""The API and the pages: REST, the WebSocket, sign-in and the audit log."""
