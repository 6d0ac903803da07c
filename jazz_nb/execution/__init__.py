"""Runs the agent's code in the live process, and captures what it prints and shows."""
