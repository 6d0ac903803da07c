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


@pytest.mark.parametrize("between", ["prices = open('missing').read()", "if not prices:\n    prices = [1]"])
def test_a_cell_that_did_not_get_to_load_the_data_leaves_the_change_in_it(kernel, provider, between):
    provider.play(code("prices[0] *= 2"), "Doubled.")
    run_all(kernel, "prices = [1]", "%%agent\nDouble them.")
    kernel.run(between, "other")
    kernel.run("%%agent\nDouble them.", "cell-1")
    assert kernel.run("print(prices)").printed == "[2]"


def test_run_all_asks_nothing_though_a_cell_below_has_used_the_same_names(kernel, provider):
    cells = "rows = [1]", "%%agent --approval risky --question-timeout 1s\nMake `clean`.", "clean.append(5)\nrow = 'x'"
    provider.play(code("clean = []\nfor row in rows:\n    clean.append(row)"), "Made.")
    run_all(kernel, *cells)
    run_all(kernel, *cells)
    assert kernel.run("print(clean)").printed == "[1, 5]"


@pytest.mark.parametrize("chart", ["px.bar(y=rows).show()", "alt.Chart(pd.DataFrame({'y': rows})).mark_bar()"])
def test_what_a_chart_shows_is_a_result(kernel, provider, chart):
    load, cell = "import altair as alt, pandas as pd, plotly.express as px\nrows = {}", "%%agent\nChart them."
    provider.play(code(chart), "It rises.", "It falls.")
    for rows, answer in ([1, 2], "It rises."), ([1, 2], "It rises."), ([2, 1], "It falls."):
        run_all(kernel, load.format(rows), cell)
        assert kernel.run("print(_agent.answer)").printed == answer


SALES = """import altair as alt, matplotlib.pyplot as plt, pandas as pd, plotly.express as px, sys, types
shops = sys.modules['shops'] = types.ModuleType('shops')
shops.sales = pd.DataFrame({'sum': [417, 923]}, ['north', 'south'])"""
SWAPPED = "shops.sales = shops.sales.set_axis(['south', 'north'])"


@pytest.mark.parametrize("is_changed", [False, True])
@pytest.mark.parametrize(
    ("step", "answer", "change"),
    [
        ("print(shops.sales)", "South has 923.", SWAPPED),
        ("print(shops.sales)", "South has 923.", "shops.sales = shops.sales[:1]"),
        ("print(shops.sales['sum'].diff().sum())", "It leads.", "shops.sales = shops.sales[::-1]"),
        ("shops.sales", "South has 923.", SWAPPED),
        ("display(shops.sales)", "See the table.", SWAPPED),
        ("display(shops.sales.style)", "See the table.", SWAPPED),
        ("shops.sales.plot.bar()\nplt.show()", "See the chart.", SWAPPED),
        ("px.bar(shops.sales).show()", "See the chart.", SWAPPED),
        ("alt.Chart(shops.sales.reset_index()).mark_bar()", "See the chart.", SWAPPED),
        ("top = shops.sales[:1]", "It is `{python} top.index[0]`:\n\n`{python} top`", SWAPPED),
    ],
)
def test_kept_code_has_to_show_what_its_run_did(kernel, provider, step, answer, change, is_changed):
    kernel.run(SALES, "load")
    provider.play(code("print(dir(shops))"), code(step), answer)
    kept = rewritten(kernel, "%%agent --keep\nWhich leads?")
    kernel.run(change if is_changed else "")
    provider.play("No longer.")
    assert not kernel.run(kept, "agent").error
    assert len(provider.seen) == is_changed


@pytest.mark.parametrize(
    "steps",
    [
        ["kinds = set(map(type, rows))\nprint(kinds)", "clean = [int(rows[0])]\nprint('sum:', sum(clean))"],
        ["clean = [int(rows[0])]", "print('sum:', sum(clean))"],
        ["clean = [int(rows[0])]", "print('sum:', int(rows[0]))"],
    ],
)
def test_a_repair_is_the_whole_work_of_all_its_steps(kernel, provider, kept, steps):
    kernel.run("rows = ['152', '300']", "load")
    provider.play(*map(code, steps), "It gave 152.")
    shown = kernel.run(kept, "agent").shown["text/plain"]
    proposed = "\n".join(line for line in shown.partition("# Kept code")[2].split("\n") if not line.startswith("-"))
    assert ("clean = [int" in proposed, "print('sum:'" in proposed, "kinds" in proposed) == (True, True, False)


def test_without_a_model_a_long_output_is_whole_and_an_error_is_not_checked_as_an_answer(kernel, kept):
    without_a_model(kernel)
    long = f"{kept}\nfor n in range(250): print('row', n, *range(25))"
    assert "row 125 " in kernel.run(long, "agent").shown["text/plain"]
    assert "Not computed" not in kernel.run(f"{kept}\nassert not rows", "agent").shown["text/plain"]


def test_above_a_number_does_not_speak_of_the_cell_above(kernel, provider):
    cell = "%%agent\nHow many are above 150?"
    provider.play(code("print(sum(x > 150 for x in rows))"), "One, well above the mean.")
    run_all(kernel, "rows = [41, 200]", "other = 1", cell)
    provider.play()
    run_all(kernel, "rows = [41, 200]", "other = 2", cell)
    assert provider.seen == []
