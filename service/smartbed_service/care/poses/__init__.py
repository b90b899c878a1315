"""Poses with their pictures: drawing, choosing and packing them."""
