"""What the text of some code says. Nothing here runs code, or looks at a live value."""
