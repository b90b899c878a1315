"""What every stage shares: messages, mat geometry, settings and the bus."""
