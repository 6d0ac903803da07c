"""From what a call prints and displays to its recorded result."""
