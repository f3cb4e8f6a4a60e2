"""What a clinic stores and prints of a visit."""
