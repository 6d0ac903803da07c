"""Each guard reads the state and returns a verdict: an event that holds its own text, or `None`."""
