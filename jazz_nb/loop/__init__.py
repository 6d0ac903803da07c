"""The loop: `decide` chooses, `perform` acts, and `driver` joins them to the journal."""
