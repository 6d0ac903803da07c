"""Observes what a step reads and writes outside the kernel."""
