"""The care rules, which are pure, and the worker that runs them on live beds."""
