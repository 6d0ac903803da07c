"""A result hides nothing by accident."""

import builtins
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jazz_nb.models import tokens

from support.provider import code
from support.script import play, py, told

LONG = "timeout while waiting for a connection from the pool, " * 4 + "orders-primary"
IMPORTS = "import duckdb, numpy as np, pandas as pd, polars as pl, pyarrow as pa\n"
WIDE = f"data = {{f'column_{{n}}': [7000 + n] for n in range(25)}} | {{'message': [{LONG!r}]}}\n"
LONG_TABLE = "data = {'n': np.arange(20_000)}\n"
TABLES = {
    "pandas": "pd.DataFrame(data)",
    "styler": "pd.DataFrame(data).style",
    "polars": "pl.DataFrame(data)",
    "pandas with levels": "pd.concat({'top': pd.concat({'left': pd.DataFrame(data)}, axis=1)})",
    "duckdb": "duckdb.from_arrow(pa.table(data))",
    "numpy": "pd.DataFrame(data).to_numpy()",
}


def finished(run):
    return [result for turn in run._handle.state.history if turn.kind == "turn" for result in turn.results]


@pytest.mark.parametrize("shown", ["{}", "print({})", "display({})"])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_row_is_one_line_with_every_column_and_whole_texts(table, shown):
    (result,) = told(IMPORTS + WIDE + shown.format(table), offload_tokens=4_000)
    (row,) = [line for line in result.splitlines() if "7000" in line]
    assert [cell for cell in [*map(str, range(7000, 7025)), LONG] if cell not in row] == []


@pytest.mark.parametrize(
    "shown", ["pd.Series(data['message'])", "pl.Series(data['message'])", "duckdb.from_arrow(pa.table(data)).show()"]
)
def test_a_text_is_whole_in_a_series_and_in_a_shown_relation(shown):
    assert LONG in told(IMPORTS + WIDE + shown, offload_tokens=4_000)[0]


@pytest.mark.parametrize("shown", ["pd.DataFrame(data).iloc[0]", "pl.DataFrame(data).transpose()", "np.c_[7000:7100]"])
def test_a_wide_table_on_its_side_keeps_every_row(shown):
    assert "7050" in told(IMPORTS + "data = {f'c{n}': [7000 + n] for n in range(100)}\n" + shown)[0]


def test_many_column_names_are_all_listed():
    assert "'c75'" in told(IMPORTS + "pd.DataFrame(columns=[f'c{n}' for n in range(150)]).columns")[0]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_long_table_is_cut_and_it_shows(table):
    with pd.option_context("display.max_rows", None):
        (result,) = told(IMPORTS + LONG_TABLE + table)
    assert len(result.splitlines()) < 80
    assert any(mark in result for mark in ("...", "…", "shown"))


def test_a_long_array_keeps_its_columns():
    assert "19990" in told("import numpy as np\nprint(np.arange(20_000).reshape(-1, 20))")[0]


def test_a_library_that_the_step_is_the_first_to_import_is_widened_too():
    source = f"import pandas\nprint(pandas.DataFrame({{'m': [{LONG!r}]}}))"
    script = (
        f"import sys\nfrom support.script import told\nassert 'pandas' not in sys.modules\nprint(*told({source!r}))"
    )
    tests = str(Path(__file__).parents[1])
    output = subprocess.check_output(
        [sys.executable, "-c", f"import sys; sys.path.append({tests!r})\n{script}"], text=True
    )
    assert LONG in output


@pytest.mark.parametrize("ending", ["pass", "1 / 0", "while True: repr(table)"])
def test_the_users_options_and_libraries_are_left_as_they_were(ending):
    def state():
        options = [pd.get_option(f"display.{name}") for name in ("max_columns", "max_colwidth", "max_rows", "width")]
        return (
            options,
            pl.Config.state(),
            np.get_printoptions(),
            pd.DataFrame.__repr__,
            builtins.print,
            [*sys.meta_path],
        )

    told(IMPORTS)
    with pd.option_context("display.max_colwidth", 12), pl.Config(tbl_cols=3):
        before = state()
        told(f"{IMPORTS}{WIDE}table = pd.DataFrame(data)\nprint(table, pl.DataFrame(data))\n{ending}", tool_timeout=1)
        assert state() == before


def test_the_step_reads_the_users_own_options():
    with pd.option_context("display.max_colwidth", 12):
        assert told(IMPORTS + "pd.get_option('display.max_colwidth')") == ["12"]


@pytest.mark.parametrize(
    ("setting", "table"),
    [("pd.set_option('display.max_colwidth', 20)", "pandas"), ("pl.Config.set_fmt_str_lengths(20)", "polars")],
)
def test_an_option_that_the_agent_sets_holds_in_later_steps_too(setting, table):
    with pd.option_context("display.max_colwidth", 50), pl.Config():
        found = told(f"{IMPORTS}{WIDE}{setting}\n{TABLES[table]}", TABLES[table], offload_tokens=4_000)
    assert ["7012" in result and LONG not in result for result in found] == [True, True]


def test_an_option_that_the_agent_sets_for_a_block_holds_inside_it():
    shown = "with pd.option_context('display.max_rows', None): print(pd.Series(range(1_500)))"
    assert "in 1,501 lines" in told(IMPORTS + shown)[0]


def test_the_html_for_people_keeps_to_their_options():
    (result,) = finished(play(py(IMPORTS + WIDE + TABLES["pandas"])))
    assert LONG not in result.outputs[0].node["data"]["text/html"]


def test_an_html_table_is_read_in_rows():
    markup = "<table><tr>\n<th>km</th>\n<th>fare</th>\n</tr><tr><td>9.5</td><td>31</td></tr></table>"
    assert told(f"from IPython.display import HTML\nHTML({markup!r})") == ["km | fare\n9.5 | 31"]


COMMANDS = {
    "!exit 73": "[exit code 73]",
    "!exit 200": "[exit code 200]",
    "!!exit 5": "[exit code 5]\n[]",
    "!true": "(no output)",
    "!printf half; false\nprint('on')": "half\n[exit code 1]\non",
    "lines = !echo out; exit 3\nlines[0]": "[exit code 3]\n'out'",
    "def f(local):\n    !echo {local}\n    got = !echo {local}\n    return got[0]\nf(5)": "5\n'5'",
    "!exit 4\nget_ipython().user_ns['_exit_code']": "[exit code 4]\n4",
}


def test_a_command_that_fails_gives_its_exit_code_and_the_step_goes_on():
    assert told(*COMMANDS) == list(COMMANDS.values())


def test_exit_codes_and_tables_in_a_real_kernel(kernel, provider):
    provider.play(*map(code, [*COMMANDS, IMPORTS + WIDE + TABLES["pandas"]]), "ok")
    kernel.run("%%agent\nGo.")
    *commands, table = provider.seen[-1].results
    assert commands == list(COMMANDS.values())
    assert LONG in table


def test_a_script_that_fails_gives_its_exit_code():
    assert told("%%bash\nexit 9")[0].endswith("exit status 9.")


@pytest.mark.parametrize(
    "source",
    [
        "import pandas as pd\npd.DataFrame({'a': [1]})['b']",
        "import json\ntry: json.loads('{')\nexcept ValueError as error: raise ExceptionGroup('both', [error])",
        "import no_such_module",
    ],
)
def test_a_traceback_has_no_library_frames(source):
    files = [line for line in told(source)[0].splitlines() if 'File "' in line]
    assert {line.split('"')[1][:5] for line in files} == {"<code"}


def test_a_traceback_keeps_the_users_own_modules(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_parser.py").write_text("import json\ndef parse(): return json.loads('{')")
    assert 'own_parser.py", line 2, in parse' in told("import own_parser\nown_parser.parse()")[0]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("rows.append(2)", "rows, same"),
        ("limit = 9", "limit"),
        ("del limit", "limit"),
        ("rows.clear(); 1 / 0", "rows, same"),
    ],
)
def test_the_users_variables_that_a_step_changed_are_named_first(source, names):
    rows = [1]
    (result,) = told(source, namespace={"rows": rows, "same": rows, "limit": 5})
    assert result.splitlines()[0] == f"[This step changed the user's variables: {names}]"


def test_reading_and_the_agents_own_variables_get_no_remark():
    found = told("own = [*rows]", "own.append(1)", "limit = 5", "rows = [1]", namespace={"rows": [1], "limit": 5})
    assert set(found) == {"(no output)"}


def test_a_remark_is_counted():
    (result,) = finished(play(py("rows.append(2)"), namespace={"rows": [1]}))
    assert result.tokens == tokens.message(result.text)


def test_an_offloaded_result_starts_with_its_reference_all_the_same():
    lines = told("rows.append(2); print(*range(9_000))", namespace={"rows": [1]})[0].splitlines()
    assert [lines[0][:19], lines[2][:18]] == ["[context optimized]", "[This step changed"]


@pytest.mark.parametrize("ending", ["print('same')", "1 / 0"])
def test_a_remark_does_not_put_off_a_meltdown(ending):
    def steps_to_alarm(rows):
        run = play(*[py(f"rows.clear(); {ending}")] * 8, namespace={"rows": rows})
        return ["Stop:" in str(message["content"]) for message in run.messages].index(True)

    assert steps_to_alarm([1]) == steps_to_alarm([])


@pytest.mark.parametrize(
    "data",
    [
        {"application/vnd.plotly.v1+json": {}, "image/svg+xml": "<svg/>"},
        {"text/html": "<table><tr><td>1</td></tr></table><script>sort()</script>"},
        {"application/json": [1]},
    ],
)
def test_a_display_that_is_drawn_gets_no_remark(data):
    assert "will not see" not in told(f"display({data}, raw=True)")[0]
