"""Handovers, reviews and ward reports, worked out from the records."""
