"""Tuning PolishNetU, before a frozen estimator, on posture-labelled recordings of one mat."""
