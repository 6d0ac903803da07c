"""Code that is kept in its agent cell, and agent cells that follow one another, in a real kernel."""

import shutil
from pathlib import Path

import pytest

from support.provider import call, code

CLEAN = "clean = [x for x in rows if x < 180]\nprint('sum:', sum(clean))"


def rewritten(kernel, source):
    cell, payloads = kernel.payload(source, "agent")
    assert not cell.error
    [text] = [each["text"] for each in payloads if each["replace"]]
    return text


@pytest.fixture
def kept(kernel, provider):
    kernel.run("rows = [41, 200]", "load")
    provider.play(code("print(len(rows))"), code(CLEAN), "It gave 41.")
    text = rewritten(kernel, "%%agent --keep\nMake `clean` of the rows under 180.")
    provider.play()
    return text


def without_a_model(kernel):
    shutil.rmtree(".jazz")
    kernel.run("%agent config model= api_base=")


def test_the_code_stands_below_the_request_and_one_comment(kept):
    assert kept.startswith("%%agent --keep\nMake `clean` of the rows under 180.\n\n# Kept code [")
    assert kept.split("\n", 4)[4] == CLEAN


def test_the_same_data_needs_no_request_and_new_data_one(kernel, provider, kept):
    for _ in range(2):
        cell, payloads = kernel.payload(kept, "agent")
        assert ("It gave 41." in cell.shown["text/plain"], payloads, provider.seen) == (True, [], [])
    kernel.run("rows = [52, 300]", "load")
    provider.play("It gave 52.")
    for _ in range(2):
        assert "It gave 52." in kernel.run(kept, "agent").shown["text/plain"]
    assert [seen.results[0].split("\n")[-1] for seen in provider.seen] == ["sum: 52"]


def test_with_no_store_and_no_model_it_shows_its_outputs_or_raises_its_error(kernel, kept):
    without_a_model(kernel)
    kernel.run("rows = [52, 300]", "load")
    cell = kernel.run(kept, "agent")
    assert (cell.error, "sum: 52" in cell.shown["text/plain"], kernel.run("print(clean)").printed) == ("", True, "[52]")
    kernel.run("rows = ['a']", "load")
    assert kernel.run(kept, "agent").outputs[-1].ename == "TypeError"
    assert "delete the brackets" in kernel.run(kept.replace("under 180.", "under 50."), "agent").error


def test_it_is_the_users_own_code_with_effects_and_secrets(kernel, kept):
    kernel.run("%agent config approval=always")
    without_a_model(kernel)
    edited = f"{kept}\npassword = 'hunter2-Xq91'\nopen('log', 'a').write(password)\nrows.append(1)"
    for _ in range(2):
        cell = kernel.run(edited, "agent")
        assert not cell.error, cell.shown["text/plain"]
    assert kernel.run("print(open('log').read(), rows)").printed == "hunter2-Xq91hunter2-Xq91 [41, 200, 1, 1]"


def test_it_runs_where_no_store_can_be_made(kernel, kept):
    without_a_model(kernel)
    Path(".jazz").write_text("in the way")
    assert "sum: 41" in kernel.run(kept, "agent").shown["text/plain"]


def test_a_repair_is_only_proposed(kernel, provider, kept):
    kernel.run("rows = ['52', '300']", "load")
    mended = f"rows[:] = map(int, rows)\n{CLEAN}"
    provider.play(code("print(rows)"), code(mended), "They are texts now.")
    cell, payloads = kernel.payload(kept, "agent")
    assert "TypeError" in provider.seen[0].text
    assert ("proposed" in cell.error, payloads) == (True, [])
    assert "+rows[:] = map(int, rows)" in cell.shown["text/plain"]
    assert kernel.run("print(rows, clean)").printed == "['52', '300'] [41]"


def test_an_edit_of_the_request_has_the_code_revised(kernel, provider, kept):
    provider.play(code(CLEAN.replace("180", "30")), "Nothing is left.")
    revised = rewritten(kernel, kept.replace("under 180.", "under 30."))
    assert "x < 180" in provider.seen[0].text
    assert ("x < 30" in revised, "180" in revised, revised.count("# Kept code")) == (True, False, 1)


@pytest.mark.parametrize(("written", "is_revised"), [("rows[month]", False), ("rows['jan']", True)])
def test_a_name_in_the_request_counts_unless_the_code_reads_it(kernel, provider, written, is_revised):
    kernel.run("rows, month = {'jan': 11, 'feb': 22}, 'jan'", "load")
    provider.play(code(f"print({written})"), "It is 11.")
    kept = rewritten(kernel, "%%agent --keep\nThe row of {month}.")
    without_a_model(kernel)
    kernel.run("month = 'feb'")
    cell = kernel.run(kept, "agent")
    assert "has changed since its code was kept" in cell.error if is_revised else "22" in cell.shown["text/plain"]


def test_a_typed_result_is_the_last_expression(kernel, provider):
    kernel.run("rows = [1, 2]", "load")
    provider.play(call("submit", expression="sum(rows)"))
    kept = rewritten(kernel, "%%agent --keep --returns int --into total\nAdd them up.")
    without_a_model(kernel)
    kernel.run("rows = [5, 6]", "load")
    assert (kernel.run(kept, "agent").error, kernel.run("print(total)").printed) == ("", "11")


def test_a_run_without_code_is_not_kept(kernel, provider):
    provider.play("Hello.")
    cell, payloads = kernel.payload("%%agent --keep\nSay hello.", "agent")
    assert (cell.error, payloads, "No code was kept" in cell.printed) == ("", [], True)


def run_all(kernel, *cells):
    for number, source in enumerate(cells):
        assert not kernel.run(source, f"cell-{number}").error


def test_a_notebook_on_new_data_takes_one_request_a_cell(kernel, provider):
    cells = "%%agent\nTotal them.", "%%agent\nDouble that."
    provider.play(code("total = sum(rows)\nprint(total)"), "It is 41.", code("print(total * 2)"), "It is 82.")
    run_all(kernel, "rows = [41]", *cells)
    provider.play()
    run_all(kernel, "rows = [41]", *cells)
    provider.play("It is 52.", "It is 104.")
    run_all(kernel, "rows = [52]", *cells)
    assert [seen.results for seen in provider.seen] == [["52"], ["104"]]


def test_code_that_copied_an_earlier_answer_is_written_anew(kernel, provider):
    cells = "%%agent --name top\nWhich is top?", "%%agent --name its\nIts sales?"
    top = code("print(max(sales, key=sales.get))")
    provider.play(top, "It is north.", code("print(sales['north'])"), "Nine.")
    run_all(kernel, "sales = dict(zip(['nor' + 'th', 'south'], [9, 1]))", *cells)
    provider.play("It is south.", code("print(sales['south'])"), "Eight.")
    run_all(kernel, "sales = dict(zip(['nor' + 'th', 'south'], [2, 8]))", *cells)
    assert [seen.results for seen in provider.seen] == [["south"], [], ["8"]]


def test_a_plain_value_in_the_request_is_the_question_and_a_table_is_not(kernel, provider):
    cell = "%%agent\nSum {df} for {month}."
    load = "import pandas as pd\ndf, month = pd.DataFrame({{'jan': [{}], 'feb': [7]}}), {!r}"
    provider.play(code("print(df.jan.sum())"), "One.")
    run_all(kernel, load.format(1, "jan"), cell)
    provider.play("Two.")
    run_all(kernel, load.format(2, "jan"), cell)
    assert provider.seen[0].results == ["2"]
    provider.play("Asked anew.")
    run_all(kernel, load.format(2, "feb"), cell)
    assert provider.seen[0].results == []


@pytest.mark.parametrize("steps", [[], [code("print(len(xs))")]], ids=["without code", "with code"])
def test_an_answer_about_a_cell_is_not_reused_once_that_is_edited(kernel, provider, steps):
    cell = "%%agent\nIs there a bug in the cell above?"
    provider.play(*steps, "Yes.")
    run_all(kernel, "xs = [1]\nmean = sum(xs) / 2", cell)
    provider.play()
    run_all(kernel, "xs = [1]\nmean = sum(xs) / 2", cell)
    provider.play("No.")
    run_all(kernel, "xs = [1]\nmean = sum(xs) / 1", cell)
    assert kernel.run("print(_agent.answer)").printed == "No."


def test_a_cell_that_was_made_from_the_change_carries_it(kernel, provider):
    provider.play(code("prices[0] *= 2"), "Doubled.")
    run_all(kernel, "prices = [1]", "%%agent\nDouble them.", "prices = prices + [7]")
    kernel.run("%%agent\nDouble them.", "cell-1")
    assert kernel.run("print(prices)").printed == "[2, 7]"
    run_all(kernel, "prices = [2]", "%%agent\nDouble them.")
    assert kernel.run("print(prices)").printed == "[4]"
