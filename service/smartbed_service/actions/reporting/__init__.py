"""Gathering the records for reports, reviews and exports."""
