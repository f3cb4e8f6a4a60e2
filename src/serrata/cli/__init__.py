"""The command line. It holds no logic."""
