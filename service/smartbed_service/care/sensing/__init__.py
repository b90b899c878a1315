"""From one mat's frames to its stretches. Nothing here knows of patients or beds."""
