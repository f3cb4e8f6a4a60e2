"""Macular laser: the treatable region, patterns, the safety check, features and prognosis."""

from serrata.laser.features import plan_features
from serrata.laser.limits import Settings
from serrata.laser.patterns import Pattern, gaps, pack

__all__ = ["Pattern", "Settings", "gaps", "pack", "plan_features"]
