"""The changes beside an answer, the offer to undo them, and what an undo left."""

import json

import nbformat
import pytest
from markdown_it import MarkdownIt

from jazz_nb.record.changes import FileState, FormerFile, StepChanges
from jazz_nb.record.events import CallFinished, Undone, UndoStarted
from jazz_nb.record.hazards import Hazard
from jazz_nb.store import journal
from jazz_nb.views import cards, html, text
from jazz_nb.views.controls import question_of
from jazz_nb.views.feed import Feed
from jazz_nb.views.inspector.handler import InspectorHandler
from jazz_nb.views.transcript import Transcript

from support import damage
from support.hostile import HOSTILE, dangers
from support.script import play, py

render = MarkdownIt("commonmark", {"html": True}).render


def transcript(run):
    return Transcript.read(run._handle.folder)


def rewritten(run, *later, **result):
    """The run with these fields in each step's result, and these events after its last."""
    path = run._handle.folder.journal
    events = [record.event for record in journal.read(path)]
    events = [event.model_copy(update=result) if isinstance(event, CallFinished) else event for event in events]
    for old in path.parent.glob(f"{path.name}*"):
        old.unlink()
    journal.create(path, *events, *later)
    return run


def making(*names):
    return StepChanges(
        former_files=dict.fromkeys(names, FormerFile(state=FileState())),
        left_files=dict.fromkeys(names, FileState(kind="file", size=9, lines=3)),
        effects=[Hazard(kind="write", subject=name, reason=f"writes the file {name}") for name in names],
    )


def compact_views(run):
    read = transcript(run)
    overview = InspectorHandler(read.folder).answer({"type": "overview", "run": run.id})
    sent = [Feed(read, interactive=True).update(everything=True), cards.listed_run(read.folder), overview]
    wired = [json.dumps(each.to_json(), ensure_ascii=False) for each in sent]
    return [
        html.answered(read, with_steps=False),
        text.footer(read),
        text.whole(read),
        *wired,
    ]


def exports(run):
    suffixes = ("html", "md", "ipynb", "json")
    return [run.export(f"exported.{suffix}", overwrite=True).read_text(encoding="utf-8") for suffix in suffixes]


def test_every_view_lists_a_file_once_and_offers_to_undo():
    run = rewritten(play(py("1")), changes=making("out.csv"))
    for view in compact_views(run):
        assert view.count("out.csv") == 1
        assert "made, 3 lines" in view
        assert f"%agent undo {run.id}" in view
    for view in exports(run):
        assert "made, 3 lines" in view
        assert "Step 1: writes the file out.csv" in view
        assert "%agent undo" not in view


def test_an_effect_that_was_only_observed_is_in_the_guard_cell():
    run = rewritten(play(py("1")), changes=making("out.csv"))
    assert "writes the file out.csv (step 1)" in nbformat.read(run.export("out.ipynb"), 4).cells[0].source


def test_an_effect_that_is_no_listed_change_stays_a_caveat():
    sent = StepChanges(effects=[Hazard(kind="network", subject="out.csv", reason="connects to a host")])
    run = rewritten(play(py("1")), changes=making("out.csv") | sent)
    assert "Step 1: connects to a host" in text.footer(transcript(run))


def test_undo_is_offered_only_where_there_may_be_something_to_take_back():
    looked, made, killed = play(py("6 * 7")), play(py("x = 1")), play(py("6 * 7"))
    damage.crash_in_the_last_call(killed)
    assert ["%agent undo" in text.whole(transcript(run)) for run in (looked, made, killed)] == [False, True, True]
    with killed._handle.folder.owned():
        assert "%agent undo" not in text.whole(transcript(killed))


@pytest.mark.parametrize("filler", ["n", "😀", "<"])
def test_thousands_of_changes_are_counted_in_a_view_and_listed_in_an_export(filler):
    names = [f"{number:04}{filler * 250}" for number in range(2_000)]
    undone = Undone(restored=names, removed=names, remaining=names)
    run = rewritten(play(py("1")), UndoStarted(), undone, changes=making(*names))
    assert all(len(json.dumps(view)) < 200_000 for view in compact_views(run))
    assert html.size(html.under_the_answer(transcript(run))) <= html.SAVED_FOOTER
    assert "more. An export has them all." in text.footer(transcript(run))
    assert all(view.count("made, 3 lines") == 2_000 for view in exports(run))


def test_names_summaries_and_reasons_stay_text():
    hostile = f"`{HOSTILE}` {HOSTILE} \x1b[2J\n# **x**"
    link = StepChanges(left_files={hostile: FileState(kind="link", fingerprint=hostile)})
    blocked = Hazard(kind="write", reason=hostile)
    undo = UndoStarted(), Undone(restored=[hostile], remaining=[hostile])
    run = rewritten(play(py("1")), *undo, changes=link | making(hostile), outcome="blocked", blocked=blocked)
    page, markdown, *_ = exports(run)
    for view in (html.answered(transcript(run), with_steps=True), page, render(markdown)):
        assert dangers(view) == []
        assert "<strong>x</strong>" not in view
    assert "\x1b" not in text.whole(transcript(run))
    assert "\n# " not in text.whole(transcript(run))


def test_every_view_says_what_an_undo_left_and_keeps_the_status():
    undone = Undone(restored=["df"], removed=["out.csv"], remaining=["Step 1: sends a mail"])
    run = rewritten(play(py("1")), UndoStarted(), undone, changes=making("out.csv"))
    *written, as_json = exports(run)
    for view in compact_views(run) + written:
        assert all(
            part in view for part in ("Put back: df", "Removed: out.csv", "Not taken back: Step 1: sends a mail")
        )
        assert "%agent undo" not in view
    assert json.loads(as_json)["undo"] == {"finished": True, **undone.model_dump(mode="json", exclude={"kind"})}
    assert "done, then undone" in text.runs([transcript(run)])


def test_an_undo_that_was_cut_off_is_offered_again():
    run = rewritten(play(py("1")), UndoStarted(), changes=making("out.csv"))
    assert all("Partly undone" in view and "%agent undo" in view for view in compact_views(run))


def test_an_undone_run_asks_nothing_and_is_not_offered_for_resuming():
    parked, killed = play(py("open('made', 'w')"), approval="risky"), play(py("1"))
    damage.crash_in_the_last_call(killed)
    for run, status in [(parked, "awaiting_approval"), (killed, "crashed")]:
        card = cards.listed_run(rewritten(run, UndoStarted(), Undone())._handle.folder)
        assert (card.status, card.live, card.controls.question) == (status, False, None)
    assert "resumed" not in text.whole(transcript(killed))


def test_a_blocked_step_says_what_it_was_about_to_do_and_is_no_code_cell():
    blocked = Hazard(kind="delete", subject="a.txt", reason="deletes a.txt")
    run = rewritten(play(py("1")), outcome="blocked", blocked=blocked)
    read = transcript(run)
    for view in (html.answered(read, with_steps=True), text.whole(read), *exports(run)[:3]):
        assert "it deletes a.txt, which was not approved" in view
    assert all(cell.cell_type == "markdown" for cell in nbformat.read("exported.ipynb", 4).cells)


@pytest.mark.parametrize(
    ("source", "variables", "offers_rules"),
    [("rows.clear()", ["rows"], False), ("open('a', 'w')", [], True), ("rows.clear(); open('a', 'w')", ["rows"], True)],
)
def test_always_allow_is_offered_only_if_it_covers_more_than_the_variables(source, variables, offers_rules):
    question = question_of(transcript(play(py(source), namespace={"rows": [1]}, approval="risky")).state)
    assert (question.variables, question.offers_rules) == (variables, offers_rules)
