"""The clinic's writes. Each function holds its checks, its transaction and its audit entry."""
