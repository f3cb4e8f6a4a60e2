"""Ways to arrange laser spots in a region: the paper's nine, `dense` and `even`."""

from serrata.laser.patterns.packing import Pattern, gaps, pack, parse_pattern

__all__ = ["Pattern", "gaps", "pack", "parse_pattern"]
