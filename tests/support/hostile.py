"""Text that must stay text, and what shows that it has not."""

import re
from html.parser import HTMLParser

HOSTILE = (
    "<script>alert(1)</script><img src=http://x.invalid/a onerror=alert(1)> ![b](http://x.invalid/b) [c](javascript:d)"
)


def dangers(markup):
    """The tags and attributes that could run or fetch something."""
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.extend([tag] if tag in ("script", "iframe", "link", "object") else [])
            for name, value in attributes:
                is_remote = name == "src" and not value.startswith("data:")
                if name.startswith("on") or is_remote or re.search(r"^javascript:|url\(", value or ""):
                    found.append((tag, name))

    Parser().feed(markup)
    return found
