"""What is known of the values of each data library. `adapter` says what can be known, and `adapters/` has the files."""
