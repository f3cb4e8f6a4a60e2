"""Whole training jobs, which import PyTorch only when they run."""
