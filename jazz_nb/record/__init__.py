"""A run's events, and the state that they add up to. All of it is pure: no clock, file, thread or network."""
