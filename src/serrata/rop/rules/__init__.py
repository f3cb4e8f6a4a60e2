"""Evaluate the clinical rules, which are cited data in `data/`."""
