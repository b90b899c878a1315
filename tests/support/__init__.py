"""Real servers, recordings and waiting, for tests and benchmarks."""
