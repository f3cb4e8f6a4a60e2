"""The macular laser planner: adults, their photographs, signed plans and outcomes."""
