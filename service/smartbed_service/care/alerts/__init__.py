"""Alerts: their kinds, the conditions that call for each, and their changes."""
