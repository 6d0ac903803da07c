"""Models, and what it costs to ask them."""
