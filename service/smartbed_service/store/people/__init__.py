"""People, what they sign in with, and what they saw and changed."""
