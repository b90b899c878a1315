"""The one fold, from a stay's facts to its clocks and episodes."""
