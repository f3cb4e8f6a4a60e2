"""Metrics, the bootstrap, grouped splits, calibration and stored estimators."""
