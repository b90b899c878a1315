"""The clocks of surfaces, and whom to turn where."""
