import re
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.models import tokens
from jazz_nb.output import results as stored
from jazz_nb.output import spool
from jazz_nb.tools import search

from support.script import play, py, results, told

LOG = "".join(f"line {n}: café ✓ {'ERROR disk (sda) full' if n == 3_000 else 'fine'}\n" for n in range(5_000))


def asked(tool, text=LOG, **arguments):
    return results(play(py("print(text, end='')"), (tool, arguments), namespace={"text": text}))[1]


def test_a_large_result_is_stored_whole_and_sent_as_a_reference():
    (reference,) = told("print(text, end='')", namespace={"text": LOG})
    assert reference.startswith(f"[context optimized] ref=r1\n{len(LOG):,} characters in 5,000 lines")
    assert "line 0:" in reference and "line 4999:" in reference and tokens.count(reference) <= 500
    assert Path(re.search("saved at (.*)", reference)[1]).read_text(encoding="utf-8") == LOG


def test_a_result_within_the_limit_is_sent_whole():
    assert told("print('word ' * 1_900)") == [("word " * 1_900).strip()]
    assert not list(Path(".jazz").rglob("*.txt"))


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_tracebacks_last_line_survives(size):
    (reference,) = told(f"print('x ' * 9_000); raise KeyError('the cause' + '!' * {size})")
    assert "[context optimized]" in reference and "KeyError: 'the cause" in reference


@pytest.mark.parametrize("calls", [3, 10, 60])
def test_the_results_of_one_turn_stay_under_a_quarter_of_the_window(calls):
    run = play([py(f"print('word ' * 950, {n})") for n in range(calls)], context_window=8_000)
    assert len(results(run)) == calls and sum(map(tokens.count, results(run))) <= 2_000


def test_pages_join_up_to_the_whole_result():
    def next_page(messages):
        more = re.search(r"next page is at offset=(\d+)", messages[-1]["content"])
        return ("read_result", {"ref": "r1", "offset": int(more[1])}) if more else "Read it."

    text = LOG[:30_000]
    run = play(py("print(text, end='')"), ("read_result", {"ref": "r1"}), *[next_page] * 20, namespace={"text": text})
    pages = results(run)[1:]
    assert "".join(page.partition("\n")[2] for page in pages) == text
    assert all(tokens.count(page) <= 2_000 for page in pages)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"offset": 8, "limit": 6}, "]\ncafé ✓"),
        ({"offset": -5}, "That is the end.]\nfine\n"),
        ({"offset": 10**9}, "so there is nothing at offset 1,000,000,000."),
        ({"ref": "../../journal"}, "The latest saved results: r1."),
        ({"limit": 0}, "limit: Input should be greater than or equal to 1"),
    ],
)
def test_reading_at_the_edges(arguments, expected):
    assert asked("read_result", **{"ref": "r1"} | arguments).endswith(expected)


@pytest.mark.parametrize("pattern", [r"ERROR \w+", "ERROR disk (sda", "ERROR disk (sda)", "(?i)error"])
def test_a_match_comes_with_its_offset_and_surroundings(pattern):
    found = asked("search_result", ref="r1", pattern=pattern)
    assert f"[r1 offset={LOG.index('ERROR')}]" in found and "line 3000:" in found and "line 3001:" in found


def test_a_search_is_bounded_and_says_how_many_matches_there_are():
    found = asked("search_result", ref="r1", pattern="^line")
    assert found.startswith("Matches: 5,000.") and tokens.count(found) <= 2_000


def test_a_search_without_a_ref_covers_small_results_and_remarks():
    search = ("search_result", {"pattern": r"needle-\d"})
    run = play(
        ["I saw needle-1.", py("print('needle' + '-2')")], py("print('x ' * 9000, 'needle' + '-3')"), search, search
    )
    assert [re.findall(r"needle-\d", found) for found in results(run)[2:]] == [["needle-1", "needle-2", "needle-3"]] * 2


def test_an_explosive_pattern_times_out(monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.2)
    assert "timed out" in asked("search_result", "a" * 50_000 + "!", ref="r1", pattern="(a|aa)+$")


@given(st.text("ab\né", max_size=200), st.integers(12, 40))
def test_a_search_finds_the_same_whatever_the_size_of_a_chunk(text, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "OVERLAP", 5)
        patch.setattr(stored, "chunks", lambda _: (text[at : at + size] for at in range(0, len(text), size)))
        pattern = search._compiled("^ab|é$|aa")
        found = [offset for offset, _ in search._matches(pattern, text, deadline=1e9)]
    assert found == [match.start() for match in pattern.finditer(text)]


@pytest.mark.parametrize(
    "source",
    [
        "print(' ' * 3_000_000 + 'NEEDLE' + 'x' * 3_000_000)",
        "print('<|endoftext|>' * 5_000 + 'NEEDLE')",
        "print('\\udcb2\\ud800' * 9_000 + 'NEEDLE')",
        "import os; os.write(1, bytes(range(256)) * 9_000 + b'NEEDLE');",
        "import sys; sys.stdout.buffer.write(b'\\xff\\xfe' * 9_000 + b'NEEDLE');",
        "'y' * 900_000 + 'NEEDLE'",
    ],
)
def test_awkward_output_is_stored_searched_and_paged(source):
    def read_there(messages):
        return ("read_result", {"ref": "r1", "offset": int(re.search(r"offset=(\d+)", messages[-1]["content"])[1])})

    run = play(py(source), ("search_result", {"ref": "r1", "pattern": "NEEDLE"}), read_there)
    assert run.status == "done" and results(run)[2].partition("\n")[2].startswith("NEEDLE")
    assert all(len(result) < 17_000 for result in results(run))
    for suffix in ("ipynb", "html", "md", "json"):
        assert run.export(f"out.{suffix}").stat().st_size < 200_000


def test_memory_does_not_grow_with_a_50_mb_result():
    play(py("1"))
    tracemalloc.start()
    try:
        source = "for _ in range(500): print('x' * 100_000)\nprint('NEE' + 'DLE')"
        run = play(py(source), ("search_result", {"pattern": "NEEDLE"}), ("read_result", {"ref": "r1", "offset": -7}))
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()
    assert "offset=50000500" in results(run)[1] and "NEEDLE" in results(run)[2]


@pytest.mark.parametrize("source", ["while True: print('x' * 10_000)", "import os; os.system('yes')"])
def test_endless_output_stops_the_call_and_not_the_run(monkeypatch, source):
    monkeypatch.setattr(spool, "LIMIT_MB", 2)
    flooded, following = told(source, "1 + 1")
    assert "MB of output" in flooded and following == "2"
    assert next(Path(".jazz").rglob("r1.txt")).stat().st_size < 4 << 20
