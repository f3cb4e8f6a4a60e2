"""Outcome studies of treated eyes, and the model that gives a plan its probability."""
