"""The user's notebook, as its kernel can know it: its name, its cells and their outputs, and clicks."""
