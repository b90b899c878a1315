"""A package, so that its tests share one running ward, which ends with them."""
