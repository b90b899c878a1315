"""Simulated bodies, mattresses, sensors and wards. Nothing here imports torch."""
