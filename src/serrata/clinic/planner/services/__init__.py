"""Every write of the planner: each function holds its checks, transaction and audit entry."""
