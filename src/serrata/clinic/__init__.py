"""The clinic's Django application. Clinical logic is in `serrata.rop` and `serrata.laser`."""
