"""What Python decides for every view."""

import json
from typing import get_args

import pytest

from jazz_nb.store.folder import Store
from jazz_nb.views import cards, html, notices, text
from jazz_nb.views.controls import Controls
from jazz_nb.views.feed import Feed
from jazz_nb.views.gauges import gauges_of
from jazz_nb.views.inspector import RunTable
from jazz_nb.views.inspector.handler import InspectorHandler
from jazz_nb.views.inspector.timeline import Timeline

from support import damage
from support.insides import folder_of, transcript_of
from support.script import play, py


@pytest.mark.parametrize(
    ("keys", "alert"),
    [("AAAA", False), ("ABCDABCDAB", False), ("ABCABCABC", False), ("ABCABCABCA", True)],
)
def test_the_meltdown_window_alerts_only_when_it_is_full_and_under_its_threshold(keys, alert):
    counter = iter(range(100))  # each result is new, so no other rule is broken
    run = play(*(py(f"{key!r}, next(counter)") for key in keys), namespace={"counter": counter})
    window = Timeline.read(folder_of(run)).frame(len(keys)).gauges.window
    assert (len(window.slots), window.alert) == (len(keys), alert)


def test_a_bar_alerts_from_its_first_mark_on():
    frames = Timeline.read(folder_of(play(*(py(str(n)) for n in range(7)), max_iterations=10))).frames
    assert [frame.gauges.budget.alert for frame in frames] == [False] * 6 + [True] * 2


def test_the_frames_of_a_finished_run_show_what_it_was_doing_then():
    frames = Timeline.read(folder_of(play(py("1")))).frames
    assert [frame.gauges.activity for frame in frames] == ["Thinking", "Thinking"]


def test_each_gauge_is_in_the_html_and_in_the_text():
    read = transcript_of(play(py("1")))
    gauges = gauges_of(read).each
    assert len(gauges) >= 3
    for gauge in gauges:
        assert f"{gauge.name}</span> {gauge.text}" in html.answered(read, with_steps=False)
        assert f"{gauge.name} {gauge.text}" in text.whole(read)


def test_a_crashed_run_says_so_in_its_card_and_under_its_cell():
    run = play(py("1"))
    damage.crash_in_the_last_call(run)
    assert cards.listed_run(folder_of(run)).badge.mark == "✕"
    assert ">Crashed</b>" in html.answered(transcript_of(run), with_steps=False)


def test_the_inspectors_table_is_sent_all_the_controls():
    play(py("open('made', 'w')"), approval="risky")
    (entry,) = InspectorHandler(Store(".jazz")).answer({"type": "runs", "page": 0}).to_json()["entries"]
    assert entry["controls"].keys() == Controls.model_fields.keys()
    assert entry["controls"]["question"]["step"] == 1


def test_the_command_line_and_the_magic_have_one_table_of_runs():
    older, newer = play(), play(py("1"))
    assert text.runs([transcript_of(newer), transcript_of(older)]) == repr(RunTable(Store(".jazz")))


def test_every_kind_of_notice_has_a_title_of_its_own():
    kinds = get_args(notices.NoticeKind)
    assert len({notices.title_of(kind) for kind in kinds}) == len(kinds)


def test_a_lone_surrogate_crosses_the_wire_in_both_directions():
    run = play(py("print('a\\ud800b')"), py("open('made', 'w')"), approval="risky")
    feed = Feed(transcript_of(run), interactive=True)
    assert feed.answer({"type": "steer", "text": "c\ud800d"}) is None
    sent = feed.answer({"type": "sync"}).to_json()
    assert sent["controls"]["queued"] == ["c\\ud800d"]
    assert json.dumps(sent, ensure_ascii=False).encode()


@pytest.mark.parametrize("step", ["1", True, 1.0, None])
def test_an_approval_of_what_is_not_a_step_number_is_refused(step):
    feed = Feed(transcript_of(play(py("open('made', 'w')"), approval="risky")), interactive=True)
    assert feed.answer({"type": "approve", "step": step, "scope": "once"}).type == "refused"
    assert feed.update(everything=True).controls.answer is None
