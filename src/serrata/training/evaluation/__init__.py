"""Evaluate and calibrate networks against labelled photographs."""
