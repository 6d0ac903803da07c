"""The expressions of an answer, and the answer with their values in their places.

A model writes `{python} len(df)` as a code span, as one does in Quarto. The reply stays in the history as it was
written. Each of its expressions is `Evaluated` once, and the answer is put together from the two.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from markdown_it import MarkdownIt

from jazz_nb.common.formatting import fenced
from jazz_nb.models import text_calls
from jazz_nb.record.events import Evaluated
from jazz_nb.record.state import State

# Two backticks only show an expression, as in Quarto, unless it needs them because it holds one.
_SPAN = re.compile(
    r"""(?<![`\\]) (?: `\{python\}\s (?P<plain> (?:[^`\n]|\n(?!\s*\n))++ ) `
                     | ``[ ]?\{python\}[ ] (?P<with_backticks> [^`\n]++ (?:`[^`\n]++)++ ) `` ) (?!`)""",
    re.VERBOSE,
)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_STAND_IN = "\U000f0000{}"  # a character for private use, and the number of the span


@dataclass(frozen=True, slots=True)
class Placed:
    """What came of an expression, and where that stands in the answer. One that failed stands there as written."""

    source: str
    evaluated: Evaluated
    start: int
    end: int
    is_alone: bool  # on its line. A table or a chart may have a label before it
    is_a_block: bool  # it stands in a fence, which keeps its lines


@lru_cache(maxsize=8)
def expressions_in(reply: str) -> tuple[re.Match[str], ...]:
    """Return the expressions, in order. A Markdown parser says which are code spans, and not parts of other code."""
    spans = list(_SPAN.finditer(reply))
    if not spans:
        return ()
    numbers = iter(range(len(spans)))
    blocks = _PARSER.parse(_SPAN.sub(lambda _: f"`{_STAND_IN.format(next(numbers))}`", reply))
    code = {token.content for block in blocks for token in block.children or () if token.type == "code_inline"}
    return tuple(span for number, span in enumerate(spans) if _STAND_IN.format(number) in code)


def pending(state: State) -> list[str]:
    """Return the source of each expression of the newest reply that has yet to be evaluated."""
    return _sources(state)[len(state.evaluated) :]


def values(state: State) -> list[tuple[str, str]]:
    """Return each expression of the newest reply that gave a value, with that value as text."""
    return [(source, each.text) for source, each in _results(state).items() if not (each.problem or each.is_quoted)]


def filled(state: State) -> tuple[str, list[Placed]]:
    """Return the newest reply with the values of its expressions, and where each of those stands."""
    reply, results = _reply(state), _results(state)
    answer = ""
    places = []
    done = 0
    for span in expressions_in(reply):
        evaluated = results.get(source := _source(span))
        if evaluated is None or evaluated.is_quoted:
            continue
        text = span[0] if evaluated.problem else evaluated.text
        answer += reply[done : span.start()]
        done = span.end()
        before, after = reply[: span.start()].rpartition("\n")[2], reply[done:].partition("\n")[0]
        is_alone = not after.strip() and bool(evaluated.outputs or not before.strip())
        if is_a_block := is_alone and "\n" in evaluated.text:
            answer, text = answer.rstrip(" \t") + ("\n" if before.strip() else ""), fenced(text)
        places.append(Placed(source, evaluated, len(answer), len(answer) + len(text), is_alone, is_a_block))
        answer += text
    return answer + reply[done:], places


def places_in(answer: str, state: State) -> list[Placed]:
    """Return the places of the values in this answer. It has none if it is a report, and not the reply."""
    text, places = filled(state) if state.evaluated else ("", [])
    return places if text == answer else []


def failures(answer: str, state: State) -> dict[str, str]:
    """Return each expression of this answer that failed, as it is written, with its problem."""
    places = places_in(answer, state)
    return {answer[each.start : each.end]: each.evaluated.problem for each in places if each.evaluated.problem}


def _source(span: re.Match[str]) -> str:
    source = span["plain"] or span["with_backticks"]
    if "|" in span.string[: span.start()].rpartition("\n")[2]:  # in a table's row, a bar has to be escaped
        source = source.replace(r"\|", "|")
    return source.strip().replace("\n", " ")


def _reply(state: State) -> str:
    return text_calls.spoken(state.reply.text) if state.reply else ""


def _sources(state: State) -> list[str]:
    return list(dict.fromkeys(map(_source, expressions_in(_reply(state)))))


def _results(state: State) -> dict[str, Evaluated]:
    """They are paired by their order, since the journal's copy of a source may have been masked."""
    return dict(zip(_sources(state), state.evaluated, strict=False))
