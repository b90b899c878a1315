"""The records and the care rules. Nothing here reads a clock or does I/O."""
