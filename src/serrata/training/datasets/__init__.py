"""Read and check labelled photographs."""
