"""What a step did to its data is told to the model, and to the reader of an answer that rests on it."""

import inspect
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.views.transcript import Transcript

DAYS = {
    " rain": list(range(400)),
    "sky": ["snow", "sun"] * 200,
    "remark": [None] * 363 + ["x"] * 37,
    "price": ["1,200", "7", "8", "9"] * 100,
}
TWICE = {"sky": ["snow", "snow", "sun"], "code": [1, 2, 3]}
CAPITALS = {"sky": ["Snow", "Sun"], "code": [1, 2]}

DROPPED = "Dropping missing values kept 37 of 400 rows. Most often missing: 'remark' (91%)."
NO_SNOW = "A filter matched none of 400 rows. Nearest to 'Snow' in 'sky': 'snow'."
MULTIPLIED = "A join of 400 rows with 3 gave 600: keys repeat on both sides."
LOST = "A join of 400 rows with 2 gave 0: most rows on the left found no match. Nearest to 'snow' on the right: 'Snow'."
UNMATCHED = (
    "A join of 400 rows with 2 gave 400, of which 100% have no values from the right. "
    "Nearest to 'snow' on the right: 'Snow'."
)
CONVERTED = "A conversion made 100 of 400 values in 'price' missing, such as '1,200'."
NO_RAIN = "There is no column or label 'RAIN'. Nearest: ' rain'."
IN_DIFFLIB = "'unified_diff'. The module 'difflib' has one."


def play(*codes, library=pd, answer="Done.", **variables):
    tables = {"days": DAYS, "twice": TWICE, "capitals": CAPITALS}
    namespace = {"pd": pd, "pl": pl, "np": np, **{name: library.DataFrame(each) for name, each in tables.items()}}
    model = ScriptedModel([*(("python", {"code": code}) for code in codes), answer])
    return Agent(model=model, namespace=namespace | variables, approval="never").run("Go.")


def told(run):
    return [message["content"] for message in run.messages if message["role"] == "tool"]


def notes(code, **options):
    lines = told(play(code, **options))[0].splitlines()
    return [line[1:-1] for line in lines if line.startswith(("[A ", "[Dropping", "[There is", "[Nothing in"))]


def report(run):
    return Path(run.export("report.md", transcript="answer", overwrite=True)).read_text().replace("\\", "")


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("print(days.dropna()[' rain'].mean())", DROPPED),
        ("days.dropna(inplace=True)", DROPPED),
        ("def clean(table):\n    return table.dropna(subset='remark')\nfull = days.pipe(clean)", DROPPED),
        ("full = days[days.remark.notna()]", DROPPED),
        ("wet = (days[' rain'] > 3).sum()\nfull = days[days.remark.notna()]", DROPPED),
        ("cold = days[days.sky == 'Snow']", NO_SNOW),
        ("cold = days[days.sky.str.fullmatch('Snow')]", NO_SNOW),
        ("cold = days.query('sky == \"Snow\"')", NO_SNOW),
        ("days.loc[days.sky.eq('Snow') & (days[' rain'] > 3), ' rain'].mean()", NO_SNOW),
        ("days[' rain'][days.sky.isin(['Snow'])].sum()", NO_SNOW),
        ("cold = days[days.sky.str.contains('Snow')]", NO_SNOW),
        ("(days.sky == 'Snow').sum()", "Nothing in 'sky' matches 'Snow'. Nearest: 'snow'."),
        ("warm = days[days.sky != 'Snow']", "Nothing in 'sky' matches 'Snow'. Nearest: 'snow'."),
        ("days[days[' rain'] > 900]", "A filter matched none of 400 rows. Nearest to 900 in ' rain': 399, 398, 397."),
        ("days[days[' rain'] == '7']", "A filter matched none of 400 rows. Nearest to '7' in ' rain': 7."),
        ("days[(days.sky == 'sun') & (days[' rain'] == 0)]", "A filter matched none of 400 rows."),
        ("both = days.merge(twice)", MULTIPLIED),
        ("from pandas import merge\nboth = merge(left=days, right=twice, on='sky', how='left')", MULTIPLIED),
        ("both = days.join(twice.set_index('sky'), on='sky')", MULTIPLIED),
        ("both = pd.merge(days, capitals, on='sky')", LOST),
        ("both = days.join(capitals.set_index('sky'), on='sky')", UNMATCHED),
        ("both = days.merge(capitals, how='left', indicator=True)", UNMATCHED),
        ("price = pd.to_numeric(days.price, errors='coerce')", CONVERTED),
        ("price = days[['price']].apply(pd.to_numeric, errors='coerce')", CONVERTED),
        ("price = days.price.apply(pd.to_numeric, errors='coerce')", CONVERTED),
        ("price = days.price.map({'7': 7, '8': 8, '9': 9})", CONVERTED),
        ("days['RAIN']", NO_RAIN),
        ("days[['sky', 'RAIN']]", NO_RAIN),
        ("days[['RAIN']]", NO_RAIN),
        ("days.loc[:, 'RAIN']", NO_RAIN),
        ("days.groupby('RAIN')", NO_RAIN),
        ("days.groupby('sky')['RAIN']", NO_RAIN),
        ("days.groupby('sky').agg({'RAIN': 'sum'})", NO_RAIN),
        ("days.pivot_table(index='RAIN', values='price', aggfunc='size')", NO_RAIN),
        ("try:\n    days['RAIN']\nexcept KeyError as error:\n    raise ValueError('no') from error", NO_RAIN),
        ("days.sort_values('RAIN')", NO_RAIN),
        ("days.drop_duplicates('RAIN')", NO_RAIN),
        ("days.pivot(columns='RAIN')", NO_RAIN),
        ("days.set_index('RAIN')", NO_RAIN),
        ("days.drop(columns='RAIN')", NO_RAIN),
        ("days.dropna(subset=['RAIN'])", NO_RAIN),
        ("days.query('RAIN > 1')", NO_RAIN),
        ("days.merge(days, on='RAIN')", NO_RAIN),
        ("days.apply(lambda row: row['RAIN'], axis=1)", NO_RAIN),
        ("try:\n    days['RAIN']\nexcept KeyError:\n    print('No such column')", NO_RAIN),
        ("print('RAIN' in days.columns)", NO_RAIN),
        ("days.groupby('sky').get_group('Snow')", "There is no column or label 'Snow'. Nearest: 'snow'."),
        (
            "days[['sky']].count().loc[0]",
            "There is no column or label 0. Nearest: 'sky'. For a position, write .iloc[0].",
        ),
        ("days.RAIN", "There is no attribute 'RAIN'. Nearest: ' rain'."),
        ("print(Days)", "There is no name 'Days'. Nearest: 'days'."),
        ("import difflib\nfrom math import unified_diff", f"There is no name {IN_DIFFLIB}"),
        ("import difflib, math\nmath.unified_diff", f"There is no attribute {IN_DIFFLIB}"),
        ("from math import Sqrt", "There is no name 'Sqrt'. Nearest: 'sqrt'."),
        ("a = {'b': [{'Total ': 1}]}\nprint(f\"{a['b'][0]['total']}\")", "There is no key 'total'. Nearest: 'Total '."),
        (
            "import math\ntry:\n    math.factoral(3)\nexcept Exception as error:\n    print(error)",
            "There is no attribute 'factoral'. Nearest: 'factorial'.",
        ),
    ],
)
def test_a_slip_in_pandas_gets_one_note_however_it_is_written(code, note):
    assert notes(code) == [note]


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("full = days.drop_nulls()", DROPPED),
        ("full = days.filter(pl.col('remark').is_not_null())", DROPPED),
        ("full = days.filter(days['remark'].is_not_null())", DROPPED),
        ("full = days.filter(pl.all_horizontal(pl.all().is_not_null()))", DROPPED),
        ("cold = days.filter((pl.col('sky') == 'Snow') & (pl.col(' rain') > 3))", NO_SNOW),
        ("cold = days.filter(sky='Snow')", NO_SNOW),
        ("cold = days.filter(days['sky'] == 'Snow')", NO_SNOW),
        ("cold = days.filter(pl.col('sky').is_in(['Snow']))", NO_SNOW),
        ("both = days.join(twice, on='sky')", MULTIPLIED),
        ("both = days.join(capitals, left_on='sky', right_on='sky')", LOST),
        ("both = days.join(capitals, 'sky', 'left')", UNMATCHED),
        ("more = days.with_columns(cost=pl.col('price').cast(pl.Int64, strict=False))", CONVERTED),
        ("more = days.cast({'price': pl.Float64}, strict=False)", CONVERTED),
        ("price = days['price'].str.to_integer(strict=False)", CONVERTED),
        ("days['RAIN']", NO_RAIN),
        ("days.select(pl.col('RAIN').sum())", NO_RAIN),
        ("days.lazy().group_by('RAIN').len().collect()", NO_RAIN),
    ],
)
def test_a_slip_in_polars_gets_the_same_note(code, note):
    assert notes(code, library=pl) == [note]


ORDINARY_PANDAS = """
days.describe(include='all'), days.value_counts(), days.dropna(subset=['sky']), days.dropna(axis=1)
days[days.sky == 'sun'], days[days[' rain'] > 390], days[days.duplicated()], days[days.sky.isna()]
(days[' rain'] > 3).sum()
days[days.duplicated()]
(days[' rain'] > 3).sum()
days[days.sky.isna()]
days[['sky']].join(days.remark)
once = twice.drop_duplicates('sky')
days.merge(once), once.merge(days, how='left'), days.merge(once, how='outer'), once.merge(twice, how='cross')
pd.to_numeric(days[' rain']), days.remark.map(str.upper, na_action='ignore'), 'wind' in days
days.groupby('sky').apply(lambda group: len(group[group[' rain'] == 0]))
days.pivot_table(index='sky', columns='remark', values=' rain')
try:
    int('x')
except ValueError as error:
    print(error)
"""
ORDINARY_POLARS = """
days.describe(), days.drop_nulls('sky'), days.filter(sky='sun'), days.filter(pl.col('sky').is_null())
days.filter(pl.col('remark').is_not_null() & pl.col('sky').is_first_distinct())
days.filter(pl.col('remark').is_not_null() & pl.col('remark').is_first_distinct())
days.select(pl.col('sky').str.to_lowercase().replace('sun', None))
days.select(inplace=pl.col('sky')), days.with_columns(inplace=True)
days.select(' rain').join(days.select(' rain', 'remark'), on=' rain', how='left')
days.join(twice.unique('sky'), on='sky'), days.join(twice, on='sky', how='anti')
days.with_columns(pl.col(' rain').cast(float).shift(300), a=pl.when(pl.col('sky') == 'sun').then(1).cast(float))
"""


@pytest.mark.parametrize(("library", "code"), [(pd, ORDINARY_PANDAS), (pl, ORDINARY_POLARS)], ids=["pandas", "polars"])
def test_an_ordinary_step_gets_no_note(library, code):
    assert (
        told(play(f"{code}print('end')", library=library))[0].removeprefix(
            "invalid literal for int() with base 10: 'x'\n"
        )
        == "end"
    )


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("code", "is_explained"),
    [
        ("from scipy import stats\nprint({'r': stats.pearsonr(birds['mass'], birds['wing'])[0]})", True),
        ("np.corrcoef(birds['mass'], birds['wing'])", True),
        ("display(np.percentile(birds['mass'], 50))", True),
        ("print('nan count:', 1, list(birds['mass']), birds['mass'].unique(), birds['mass'].to_numpy())", False),
        ("print(np.corrcoef(birds['mass'][::2], [1, 1]))", False),
        ("print(np.nanpercentile(birds['mass'], 50), 'finance')", False),
        ("import pandas\nprint(np.nanpercentile(birds['mass'], 50), pandas.Series({'F': np.nan}))", False),
    ],
)
def test_a_result_of_nan_is_traced_to_the_missing_values_that_went_into_it(library, code, is_explained):
    run = play(code, birds=library.DataFrame({"mass": [3.0, None, 5.0], "wing": [1.0, 2.0, 4.0]}))
    note = "A result is nan. Missing values were not dropped from 'mass' (1 of 3)."
    assert (note in told(run)[0], "A result is nan" in report(run)) == (is_explained, is_explained)


@pytest.mark.parametrize(
    ("code", "wanted", "found"),
    [
        ("pd.read_csv('dta/costs.csv')", "dta", "data"),
        ("pl.read_csv('Sales.csv')", "Sales.csv", "sales.csv"),
        ("open('data/cost.csv')", "cost.csv", "costs.csv"),
        ("open('sales.parquet')", "sales.parquet", "sales.csv"),
        ("open('rates.csv')", None, None),
        ("open('out/sales.csv', 'w')", None, None),
        ("import os; os.rename('sales.csv', 'old/sales.csv')", None, None),
        ("np.loadtxt('sales.txt')", None, None),
    ],
)
def test_a_missing_file_comes_with_the_nearest_real_one(code, wanted, found):
    Path("data").mkdir()
    for path in ("sales.csv", "data/costs.csv"):
        Path(path).write_text("a\n1\n")
    assert notes(code) == ([f"There is no file or folder {wanted!r}. Nearest: {found!r}."] if found else [])


def test_a_test_for_a_column_whose_name_is_in_quotes_gets_a_note():
    found = notes("print('age' in voters.columns)", voters=pd.DataFrame({"'age'": [30]}))
    assert found == ["There is no column or label 'age'. Nearest: \"'age'\"."]


def test_an_attribute_that_refuses_a_column_is_not_called_missing():
    assert notes("days['sky'].dt.month") == []


@pytest.mark.parametrize(
    ("library", "check"),
    [
        (pd, "days[days.duplicated()]"),
        (pd, "days[days.sky.isnull()]"),
        (pd, "days[days.isna().all(axis=1)]"),
        (pd, "gaps = days[['sky', 'price']].isna().sum()\ngaps[gaps > 0]"),
        (pl, "days.filter(pl.col('sky').is_null())"),
    ],
)
def test_a_check_that_finds_nothing_gets_no_note(library, check):
    days = library.DataFrame(DAYS | {"blank": [None] * 400})
    assert notes(f"wet = (days[' rain'] > 3).sum()\n{check}", days=days) == []


def test_a_loop_gets_few_notes():
    assert len(notes("for limit in range(400, 900):\n    days[days[' rain'] > limit]")) == 5


def test_a_large_table_gets_the_same_note_each_time():
    large = pd.concat([pd.DataFrame(DAYS)] * 100)
    first, second = (notes("n = pd.to_numeric(days.price, errors='coerce')", days=large) for _ in range(2))
    assert first == second and "about 2" in first[0]


def test_a_few_repeated_keys_are_noticed_in_a_table_too_large_to_read():
    orders, people = pd.DataFrame({"id": np.arange(60_000) % 20_000}), pd.DataFrame({"id": [*range(20_000), 5]})
    assert notes("both = orders.merge(people, how='left')", orders=orders, people=people) == [
        "A join of 60,000 rows with 20,001 gave 60,003: keys repeat on both sides."
    ]


def test_a_filter_on_times_with_a_zone_gets_its_note():
    log = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=9, tz="UTC")})
    (note,) = notes("late = log[log.time > '2030-01-01']", log=log)
    assert "in 'time': 2024-01-09" in note


def test_secrets_are_not_quoted():
    users = pd.DataFrame({"password": ["hunter2!x", "tr0ub4dor&3"], "key": ["sk-proj-" + "aB3dE6gH9j" * 12, "b"]})
    (result,) = told(play("a = users[users.password == 'hunter']\nb = users[users.key == 'sk']", users=users))
    assert result.count("[masked") >= 3 and not any(part in result for part in ("hunter2", "tr0ub", "aB3dE6"))


def test_nothing_stays_watched_and_the_code_sees_no_difference():
    code, signature, kept = pd.merge.__code__, str(inspect.signature(pd.merge)), []
    step = "import inspect\nfrom pandas import merge\nkept += [merge, str(inspect.signature(merge))]\n"
    (result,) = told(
        play(
            f"{step}import warnings\nwith warnings.catch_warnings(record=True, action='always') as seen:\n"
            "    days[(days.sky == 'sun')[::-1]]\nprint(seen[0].filename)",
            kept=kept,
        )
    )
    assert kept == [pd.merge, signature] and result.splitlines()[-1].startswith("<code ")
    assert pd.merge.__code__ is code and not hasattr(pd.merge, "__wrapped__")


def test_a_thread_of_the_users_gets_no_note():
    go, done = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: (go.wait(), pd.DataFrame(DAYS).dropna(), done.set()))
    thread.start()
    assert notes("go(); wait()", go=lambda: go.set(), wait=lambda: done.wait()) == []
    thread.join()


WRONG = "full = days.dropna()\nprint(full[' rain'].mean())"


@pytest.mark.parametrize(
    ("codes", "answer", "is_told"),
    [
        ([WRONG], "The mean is 381.", True),
        ([WRONG, "print(len(days))"], "The mean is 381.0.", True),
        (["full = days.dropna()", "top = full.head(50)", "print(top[' rain'].mean())"], "It is high.", True),
        (["full = days.dropna()", "print(1)"], "I made `full`.", True),
        (["full = days.dropna()", "print(1)"], "There are `{python} len(full)` days.", True),
        (["print(1)"], "There are `{python} len(days.dropna())` days.", True),
        (["days.dropna().to_csv('full.csv')", "print(1)"], "I saved it.", True),
        ([WRONG, "full = days.dropna(subset=[' rain'])\nprint(full[' rain'].mean())"], "`full` has 199.5.", False),
        ([WRONG, "print(days[' rain'].mean())"], "The mean of all 400 days is 199.5.", False),
        (["rain = days[' rain']\nfull = days.dropna()", "print(rain.mean())"], "It is 199.5.", False),
    ],
)
def test_the_reader_is_told_of_data_that_the_answer_rests_on(codes, answer, is_told):
    assert ("kept 37 of 400 rows" in report(play(*codes, answer=answer))) is is_told


def test_the_nearest_to_a_year_are_the_dates_in_it():
    dates = "import pandas as pd\nt = pd.DataFrame({'day': ['1998-04-01', '1989-04-01', '1984-07-01', '1948-04-01']})"
    assert notes(f"{dates}\nt[t.day == 1984]") == [
        "A filter matched none of 4 rows. Nearest to 1984 in 'day': '1984-07-01'."
    ]


def test_the_reader_is_told_that_the_last_step_failed():
    assert "Step 2: ZeroDivisionError" in report(play("1", "1 / 0"))
    assert "failed" not in report(play("days['RAIN']", "1"))
    caught = "import math\ntry:\n    math.is_bell_curve\nexcept AttributeError:\n    print('It is normal')"
    assert "There is no attribute 'is_bell_curve'" in report(play(caught))


def test_a_function_that_the_user_imported_is_watched_and_does_not_count_as_changed():
    run = play("a = to_numeric(days.price, errors='coerce')\nb = 1", to_numeric=pd.to_numeric)
    (step,) = Transcript.read(run._handle.folder).ran_steps
    assert [(note.kind, note.text) for note in step.result.notes] == [("converted", CONVERTED)]
    assert not any(each.changed or each.perhaps_changed for each in step.result.lineage.statements)
