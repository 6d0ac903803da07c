"""Text from users, models and tools stays text: it is never run as HTML or script, and it loads nothing remote.

Markdown --> reading --+--> HTML, for the panel, the inspector and an exported page
                       +--> writing --> Markdown again, for Jupyter and an exported notebook

a tool's HTML --> sanitizing --> HTML
"""

from jazz_nb.views.markup.reading import Highlight, from_markdown, with_highlights
from jazz_nb.views.markup.sanitizing import escape, highlighted, sanitized
from jazz_nb.views.markup.writing import code_span, in_entities, inert, literal

__all__ = [
    "Highlight",
    "code_span",
    "escape",
    "from_markdown",
    "highlighted",
    "in_entities",
    "inert",
    "literal",
    "sanitized",
    "with_highlights",
]
