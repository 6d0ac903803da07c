"""What every layer needs: errors, the texts that a model reads, and small helpers."""
