"""The commands that users type: the magics, the command line and the doctor. `table` defines them all."""
