"""Compute an infant's appointments from signed plans and treatments."""
