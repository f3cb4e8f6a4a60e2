"""Analyse one eye's photographs, for a batch and for the clinic alike."""
