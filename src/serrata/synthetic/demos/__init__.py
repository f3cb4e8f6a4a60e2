"""Example reports, made by the real pipelines from synthetic data."""
