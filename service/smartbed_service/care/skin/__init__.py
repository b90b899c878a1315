"""The body's sites: their clocks and history, shear, wounds and risk."""
