"""Opening SQLite or PostgreSQL, and transactions on it."""
