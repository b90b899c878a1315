"""The papers' comparisons, at small scale on simulated bodies."""
