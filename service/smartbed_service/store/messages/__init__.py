"""What leaves for other systems, and what came from them."""
