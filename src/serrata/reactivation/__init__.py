"""Reactivation of ROP after anti-VEGF: the cohort, the study and its models."""
