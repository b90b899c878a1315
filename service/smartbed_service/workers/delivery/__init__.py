"""Alerts on their way out: who gets each, what it says, and sending it until it arrives."""
