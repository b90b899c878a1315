"""Networks, losses, training, evaluation and export. It needs the `train` extra."""
