"""Prompt caches. Each is computed from the requests that a server has heard, by its provider's rule.

A cache is called with a request, and notes on it how many tokens were read and written.
"""


class AnyPrefix:
    """Whatever a request has in common with the start of an earlier one is read, in steps and above a minimum.

    https://developers.openai.com/api/docs/guides/prompt-caching (before GPT-5.6)
    https://ai.google.dev/gemini-api/docs/caching
    """

    def __init__(self, least, step=1):
        self.least, self.step, self.stored = least, step, set()

    def __call__(self, heard):
        shared = max((prefix.tokens for prefix in heard.prefixes if prefix in self.stored), default=0)
        heard.cached = shared // self.step * self.step if shared >= self.least else 0
        self.stored.update(heard.prefixes)


class WholeRequests:
    """From GPT-5.6 on, a prefix is stored only where a request ended, and writing it is paid for.

    https://developers.openai.com/api/docs/guides/prompt-caching
    https://github.com/openai/codex/issues/35300
    """

    least = 1_024

    def __init__(self):
        self.stored = set()

    def __call__(self, heard):
        heard.cached = max((prefix.tokens for prefix in heard.prefixes if prefix in self.stored), default=0)
        if heard.tokens >= self.least:
            heard.cache_writes = heard.tokens - heard.cached
            self.stored.add(heard.prefixes[-1])


class AtMarkers:
    """Claude's is written at each marker, and searched for 20 blocks backwards from each.

    https://platform.claude.com/docs/en/build-with-claude/prompt-caching
    """

    least, lookback = 512, 20

    def __init__(self):
        self.stored = set()

    def __call__(self, heard):
        marks = [mark for mark in heard.marks if heard.prefixes[mark].tokens >= self.least]
        near = (prefix for mark in marks for prefix in heard.prefixes[max(0, mark - self.lookback) : mark + 1])
        heard.cached = max((prefix.tokens for prefix in near if prefix in self.stored), default=0)
        heard.cache_writes = heard.prefixes[max(marks)].tokens - heard.cached if marks else 0
        self.stored.update(heard.prefixes[mark] for mark in marks)
