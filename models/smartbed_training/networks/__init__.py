"""The networks, built from shared blocks at the size that a preset gives."""
