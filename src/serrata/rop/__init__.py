"""Retinopathy of prematurity: findings, zones, grading an eye, and follow-up."""
