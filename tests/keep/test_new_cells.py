"""`%agent keep` and `add_cell` hand cells to the front end, once, and run nothing."""

from pathlib import Path

from support.provider import call, code


def test_keep_hands_over_verified_code_and_run_all_adds_no_second_copy(kernel, provider):
    provider.play(code("print(rows)"), code("total = sum(rows)\nother = 1"), "See `total`.")
    kernel.run("rows = [1, 2]")
    kernel.run("%%agent --name job\nAdd them.")
    cell, [payload] = kernel.payload("%agent keep", "a")
    assert payload["source"] == "set_next_input" and payload["text"].endswith(" It needs rows.\ntotal = sum(rows)")
    assert cell.printed.startswith("Verified") and not cell.shown
    again, payloads = kernel.payload("%agent keep", "a")
    assert not payloads and "no cell was added" in again.printed
    for words in ("other", "job other"):
        assert kernel.payload(f"%agent keep {words}", words)[1][0]["text"].endswith("\nother = 1")
    assert "Did you mean total" in kernel.run("%agent keep totl").error
    assert "There is no run" in kernel.run("%agent keep 2020-x").error
    assert "total = sum(rows)" in kernel.run("%agent keep").shown["text/markdown"], "nbclient takes no cell"


def test_three_runs_leave_code_that_cleans_another_months_file(kernel, provider):
    Path("month.csv").write_text("name,price\n a ,$1\nb,\n")
    provider.play(
        code("import pandas as pd\ndef number(text):\n    return float(text[1:])\nsales = pd.read_csv('month.csv')"),
        "Loaded `sales`.",
        code("print(sales)\nsales = sales.dropna()\nsales['price'] = sales.price.map(number)"),
        "Done.",
        code("sales['name'] = sales.name.str.strip()"),
        "Done.",
    )
    for name in "abc":
        assert not kernel.run(f"%%agent --name {name}\nClean it.").error
    kept = [kernel.payload(f"%agent keep {name}", name)[1][0]["text"] for name in "abc"]
    assert all(text.startswith("# Verified") for text in kept), kept
    assert "It needs number, sales." in kept[1]
    Path("month.csv").write_text("name,price\nx,\n y,$7\n")
    exec("\n".join(kept), namespace := {})
    assert namespace["sales"].to_numpy().tolist() == [["y", 7]]


def test_it_makes_what_a_later_cell_of_the_users_reads(kernel, provider):
    provider.play(code("total = 3\nshare = total / 4\nspare = 1"), "See `total`.")
    kernel.run("%%agent\nGo.")
    assert kernel.run("import pandas as pd\npd.Series([share]).loc[9]").error
    assert kernel.payload("%agent keep", "a")[1][0]["text"].endswith("\ntotal = 3\nshare = total / 4")


def test_the_agents_cells_are_handed_over_unrun_and_a_recorded_answer_adds_none(kernel, provider):
    source = "open('ran', 'w').close()"
    note = call("add_cell", source="# Notes\n<img src=x>", kind="markdown")
    provider.play(note, call("add_cell", source=source), call("add_cell", source=source), "Added.")
    _, [payload] = kernel.payload("%%agent --name job\nGive me cells.", "a")
    assert payload["text"] == f"# # Notes\n# <img src=x>\n\n{source}" and not Path("ran").exists()
    assert payload["jazz_nb_cells"] == [
        {"cell_type": "markdown", "source": "# Notes\n\n&lt;img src=x>"},
        {"cell_type": "code", "source": source},
    ]
    assert kernel.payload("%%agent --name job\nGive me cells.", "a")[1] == []


def test_add_cell_is_not_offered_outside_a_cell(agent, provider):
    provider.play("Done.")
    run = agent().run("Go.")
    assert "add_cell" not in run._handle.state.tools
