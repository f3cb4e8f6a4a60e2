"""Screen a batch of photographs: discovery, corrections, execution and reports."""
