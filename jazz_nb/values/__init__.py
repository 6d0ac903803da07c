"""What can be known of a live value, and how it is saved.

adapter, adapters/    what is particular to each data library. Start here
kinds, handles        what kind of thing a value is
parts                 what is inside it, and so what it shares with others
variables, display    how it is described and printed
databases, servers    what is behind a connection
fingerprints/         whether it has changed
snapshots/            saving and restoring it
"""
