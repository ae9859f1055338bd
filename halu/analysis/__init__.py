"""Metrics, statistics and the gate: pure functions over a run's tables."""
