"""`edit_cell` proposes new text for a cell, says what that did if it was tried, and changes nothing."""

from pathlib import Path

import pytest

from jazz_nb.output.displays import metadata_of

from support.provider import Answer, call, code

ORDERS = "import pandas as pd\norders = pd.DataFrame({'id': [1, 1, 2, 3], 'eur': [5, 5, 7, None]})"
FIXED = "orders = orders.drop_duplicates()\ntotal = orders.eur.sum()"
STAYS = ". What the run did to {} stays, unless you undo it."


def proposals(cell):
    return [each for output in cell.outputs for each in metadata_of(output).get("jazz_nb_edits", ())]


def asked(kernel, provider, *replies, **metadata):
    provider.play(*replies, "Done.")
    cell = kernel.run("%%agent\nFix the cell above.", "request", **metadata)
    assert not cell.error
    return cell


def test_an_edit_needs_no_approval_runs_nothing_and_the_last_for_a_cell_counts(kernel, provider):
    kernel.run("%agent config approval=always\ntotal = 20 - 22\n", "a")
    source = "open('ran', 'w').close()"
    cell = asked(kernel, provider, call("edit_cell", number=1, source="1"), call("edit_cell", number=1, source=source))
    [edit] = proposals(cell)
    assert (edit["cell_id"], edit["note"]) == ("a", "Not tried.")
    assert edit["source"] == f"%agent config approval=always\n{source}", "a line that the model was not shown stays"
    assert "-total = 20 - 22" in cell.shown["text/plain"] and f"+{source}" in cell.shown["text/plain"]
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("steps", "note", "undoes"),
    [
        ([f"# The fix\n{FIXED}\nprint(total)"], "Tried: runs; `orders` 4 → 3 rows; makes `total`", True),
        (["orders = orders.head(3)", FIXED], "Tried: runs; `orders` 3 → 2 rows; makes `total`", True),
        (
            [FIXED, "open('other', 'w').close()"],
            "Tried: runs; `orders` 4 → 3 rows; makes `total`" + STAYS.format("`orders`, `other`"),
            False,
        ),
        (
            ["del orders['eur']", FIXED],
            "Tried: fails; AttributeError: 'DataFrame' object has no attribute 'eur'",
            True,
        ),
        ([f"{FIXED}\norders = orders.dropna()"], "Not tried.", True),
        ([FIXED.replace("sum", "max")], "Not tried.", True),
        (["orders = orders.dropna()\ntotal = orders.eur.sum()"], "Not tried" + STAYS.format("`orders`"), False),
    ],
)
def test_only_what_the_very_code_did_stands_beside_it(kernel, provider, steps, note, undoes):
    kernel.run(ORDERS)
    kernel.run("orders = orders.drop_duplicate()")
    cell = asked(kernel, provider, call("edit_cell", number=2, source=FIXED), *map(code, steps))
    [edit] = proposals(cell)
    assert "Keep code" not in str(cell.outputs), "a try that was kept would make its change a second time"
    assert (edit["note"], bool(edit["undoes"])) == (note, undoes)


@pytest.mark.parametrize("steps", [["a = a[1:]", "b.pop()"], ["a = a[1:]\nb.pop()"]], ids=["apart", "together"])
def test_the_tries_of_several_edits_are_undone_as_one(kernel, provider, steps):
    for source in "a, b = [1, 2], [1, 2]", "a = a[:]", "b.sort()":
        kernel.run(source)
    edits = call("edit_cell", number=2, source="a = a[1:]"), call("edit_cell", number=3, source="b.pop()")
    one, other = proposals(asked(kernel, provider, *map(code, steps), *edits))
    assert one["undoes"] == other["undoes"] != ""


def test_a_try_that_is_undone_does_not_read_as_if_the_edit_were(kernel, provider):
    kernel.run(ORDERS)
    kernel.run("orders = orders.drop_duplicate()")
    [edit] = proposals(asked(kernel, provider, code(FIXED), call("edit_cell", number=2, source=FIXED)))
    kernel.run(f"from jazz_nb.commands.magic import buttons\nbuttons.undo_a_try({edit['undoes']!r})")
    shown = asked(kernel, provider).outputs[-1]["data"]["text/plain"]
    assert "What the run changed has been undone" in shown and "then undone" not in shown and "@@" not in shown
    assert kernel.run("print(len(orders))").printed == "4"


def test_what_cannot_be_proposed_is_explained_to_the_model(kernel, provider):
    kernel.run("DB_PASSWORD = 'tr0ub4dor-and-3'\nport = 1")
    edits = [(9, "port = 2"), (1, "DB_PASSWORD = '[masked]'\nport = 1"), (1, "password = '[masked]'\nport = 2")]
    cell = asked(kernel, provider, Answer(calls=[("edit_cell", {"number": n, "source": text}) for n, text in edits]))
    unknown, same, masked = provider.seen[-1].results
    assert "There is no cell 9" in unknown and "already holds" in same and "place of the secret" in masked
    assert not proposals(cell)


def test_an_edit_of_an_indented_cell_can_run(kernel, provider):
    kernel.run("    n = 1\n    n / 0", "a")
    [edit] = proposals(asked(kernel, provider, call("edit_cell", number=1, source="n = 1\nn / 2")))
    assert edit["source"] == "n = 1\nn / 2"


def test_the_cell_above_is_named_with_its_own_error_and_as_it_now_stands(kernel, provider):
    kernel.run("{}['first']", "a")
    kernel.run("int('second')", "b")
    asked(kernel, provider, jazz_nb_above={"id": "a", "source": "{}['first']", "error": ""})
    assert "above this request is cell 1." in provider.seen[0].text and "KeyError: 'first'" in provider.seen[0].text

    above = {"id": "b", "source": "api_token = 'tr0ub4dor-and-3'\nint('third')", "error": ""}
    edit = call("edit_cell", number=0, source="api_token = '[masked]'\nint('3')")
    cell = asked(kernel, provider, edit, jazz_nb_above=above)
    told = provider.seen[0].text
    assert "is cell 0. It has not been run" in told and "int('third')" in told and "int('second')" not in told
    assert proposals(cell)[0]["cell_id"] == "b" and "tr0ub4dor" not in told + str(cell.outputs)


@pytest.mark.parametrize(
    ("now", "asks_again", "rows"),
    [(FIXED, False, 3), ("orders = orders.head(9)", False, 4), ("orders = orders.tail(9)", True, 4)],
    ids=["accepted", "rejected", "rewritten"],
)
def test_run_all_neither_asks_nor_tries_again_unless_the_cell_has_a_third_text(kernel, provider, now, asks_again, rows):
    kernel.run(ORDERS, "a")
    kernel.run("orders = orders.head(9)", "b")
    asked(kernel, provider, code(FIXED), call("edit_cell", number=2, source=FIXED))
    kernel.run(ORDERS, "a")
    kernel.run(now, "b")
    asked(kernel, provider)
    assert bool(provider.seen) == asks_again
    assert kernel.run("print(len(orders))").printed == str(rows)


@pytest.mark.parametrize("looks", [[], [code("print(len(orders))\ntotal")]], ids=["no code", "a look"])
def test_what_an_accepted_edit_changes_is_no_reason_to_ask_again(kernel, provider, looks):
    kernel.run(ORDERS, "a")
    kernel.run("orders = orders.drop_duplicate()", "b")
    asked(kernel, provider, *looks, call("edit_cell", number=2, source=FIXED))
    kernel.run(FIXED, "b")
    asked(kernel, provider)
    assert not provider.seen
