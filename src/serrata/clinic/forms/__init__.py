"""The clinic's forms."""
