"""Tuning a model on posture-labelled recordings of one mat."""
