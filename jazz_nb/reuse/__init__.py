"""Run All: finds a request's recorded runs, compares their inputs, and restores what one of them made."""
