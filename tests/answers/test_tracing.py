import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb import answers
from jazz_nb.answers import Passage, Typed
from jazz_nb.record.events import Call, Traced


def verdicts(answer, *steps, request=""):
    """Each step is a result, or its code and its result."""
    passages = [Passage(request)]
    for number, step in enumerate(steps, 1):
        code, result = ("", step) if isinstance(step, str) else step
        call = Call(step=number, wire_id="", name="python", arguments={"code": code})
        passages += [Typed.of_call(call), Passage(result, number)]
    return answers.trace(answers.figures_in(answer), passages)


def untraced(answer, *steps, request=""):
    return Traced(figures=verdicts(answer, *steps, request=request)).untraced(answer)


@pytest.mark.parametrize(
    ("written", "result", "another"),
    [
        ("$49,488", "49487.75", "49486.2"),
        ("49487.75", "$49,487.75", "49,487.85"),
        ("49,500", "49487.75", "49387.75"),
        ("49.5k", "49487.75", "4948.775"),
        ("1.2 million", "1234567", "1234"),
        ("1,200,000", "1.2M", "1.3M"),
        ("$3.4B", "3.41e9", "3.41e6"),
        ("66.7%", "0.6666666", "0.6566666"),
        ("66.7 %", "66.66666", "6.666666"),
        ("0.125", "12.5%", "12.5"),
        ("7%", "0.071", "0.081"),
        ("−0.83", "-0.831741", "-0.841741"),
        (".017", "0.016657", "0.16657"),
        ("2.68", "2.675", "2.674"),
        ("4.7e-4", "0.000474", "0.00474"),
        (r"1.15 \times 10^{4}", "1.15e+04", "1.15e+05"),
        ("3.1×10⁻⁵", "3.06e-05", "3.06e-04"),
        ("688.908,59", "688908.59", "688908.69"),
        ("29,2 %", "0.291735", "0.29"),
        ("1\u202f234,5", "1234.5", "234.5"),
        ("12,34,567", "1234567", "34567"),
        ("39min", "0 days 00:39:07", "0 days 00:29:07"),
        ("331ms", "330.7", "0.3307"),
        ("66,667 %", "0.6666666", "0.6766666"),
        ("66,7 Prozent", "0.6666666", "0.6766666"),
        ("50,1 Millionen", "50099265.75", "50.1"),
        ("2,3 mil millones", "2.31e9", "2310"),
        ("1,2 млрд", "1.21e9", "1.21e6"),
        ("5009.9万", "50099265.75", "5009.9"),
        ("3.2억", "3.21e8", "3.2"),
        ("₹5.01 crore", "50099265.75", "5.01"),
        ("6.8 lakhs", "682577.5", "6.8"),
        ("1’234.5", "1234.5", "234.5"),
        ("2031年7月23日", "2031-07-23", "2031-07-24"),
        ("7月23日", "2031-07-23", "2031-08-23"),
        ("23. Juli 2031", "2031-07-23", "2031-06-23"),
        ("23 de julio de 2031", "2031-07-23", "2031-06-23"),
        ("0.00", "0.0012", "0.012"),
        ("March 15", "datetime.date(2015, 3, 15)", "datetime.date(2015, 3, 16)"),
        ("4123", "4123", "550e8400-e29b-4123-a716-446655440000"),
        ("2015-03-15", "2015-03-15 00:00:00", "2015-03-16 15"),
        ("March 15, 2015", "2015-03-15", "2014-03-15"),
        ("15th of March", "3/15/2015", "4/15/2015"),
        ("15.03.2015", "15-Mar-15", "15-Apr-15"),
        ("Sep 2001", "2001-09-01", "2001-10-01"),
        ("2012", "2012-07-23", "2013-07-23"),
        ("1970s", "1974-01-01", "1984-01-01"),
        ("14:05", "2025-03-04T14:04:47Z", "2025-03-04T14:04:17Z"),
        ("2:05:49 PM", "14:05:49", "02:05:49"),
        ("req-7f3a91c2", "id=req-7f3a91c2,", "req-7f3a91c3"),
        ("6d85c9d", "6d85c9d2290c0a6446ca", "a6d85c9d2290c0a6446c"),
        ("v2.41.3", "2.41.3", "2.41.31"),
        ("10.2.0.1", "from 10.2.0.1:443", "10.2.0.12"),
        ("web-10", "WEB-10.prod", "web-101"),
        ("550e8400-e29b-41d4-a716-446655440000", "550E8400-E29B-41D4-A716-446655440000", "550e8400-e29b"),
        ("/var/log/app.log", "open /var/log/app.log:", "/var/log/api.log"),
    ],
)
def test_a_figure_matches_as_people_write_it_and_nothing_else(written, result, another):
    answer = f"It was **{written}**, as it seems."
    assert untraced(answer, result) == []
    assert untraced(answer, another) == [written]


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("Each brings in 15–18%.", "0.154 0.18003"),
        ("From 35.4 to 39.3k.", "35361 39329"),
        ("It took 14-23 tries.", "14 23"),
        ("The interval is [12,15].", "12 15"),
        ("| Return (%) |\n|---|\n| 759.8 |", "7.597533"),
        ("| Revenue ($k) |\n|---|\n| 118.2 |", "118236.45"),
        ("At 2025-03-04T14:04:47+00:00.", "2025-03-04 14:04:47"),
        ("In the 14:00–15:00 hour.", "2025-03-04 14:00:00"),
        ("A 15-fold rise, or 15x.", "15.26"),
        ("It peaked in 1979Q4.", "1979.0 4.0"),
        ("F(2,339) is large.", "2 339"),
        ("| Change |\n|---|\n| -12.2 |", "-0.122"),
        ("Zwischen 8,2 und 8,9 % (p < 0,001).", "0.0822 0.0894"),
        ("It fell by 12.2 points.", "-0.122"),
        ("The node 10.190.173.170:50010 is bad.", "bad datanode 10.190.173.170:50010"),
        ("最小的是1亿2000元。", "1e8 2000"),
        ("共有1234行", "1234"),
    ],
)
def test_ranges_and_headings_are_understood(answer, result):
    assert untraced(answer, result) == []
    assert untraced(answer, "") != []


@pytest.mark.parametrize(
    "answer",
    [
        "There are 3 rows and 10 columns.",
        "".join(f"{number}. An item\n" for number in range(1, 15)),
        "".join(f"| {number} | a |\n" for number in range(1, 15)),
        "## 2.1 Method\nSee step 14.",
        "With 95% confidence, p < 0.05. At the 0.01 level too, and in the 99% CI.",
        "Outside 1.5 × IQR, above the 75th percentile, per 1,000 people.",
        "Run `df.head(500)`, or:\n```python\nx = 12345\n```\n```\nkubectl scale --replicas=40\n```",
        "F1, Q3, p95, R², float64, UTF-8 and COVID-19, on an 80/20 split.",
        "PM2.5 per 100k, on x86_64, 24/7, since the '60s. Split 70/15/15, or use `df.x > 250` and `limit=250`.",
        "Raise the timeout to `45 s`, the pool to `512`, and set `threshold = 0.25`.",
        "The arms are close to 50/50.",
        "See [the guide](https://example.com/v2/1234).",
    ],
)
def test_what_needs_no_source_is_not_marked(answer):
    assert untraced(answer) == []


@pytest.mark.parametrize(
    ("answer", "figure"),
    [
        ("42. That is the count.", "42"),
        ("90% of the orders were late.", "90%"),
        ("It is `req-7f3a91c2`.", "req-7f3a91c2"),
        ("Output:\n```\nmean    43.92\n```", "43.92"),
        ("@mean[43.92]", "43.92"),
        ("```\nmean = 812.44\n```", "812.44"),
        ('```json\n{"mean": 812.44}\n```', "812.44"),
        ("They go together (`r = 0.83`).", "0.83"),
        ("It has `1,234 rows`.", "1,234"),
        ("It rose significantly, by 25%.", "25%"),
        ("The score was 60/10 in favour.", "60"),
        ("The accuracy is 95%.", "95%"),
        ("The slope is 0.05.", "0.05"),
        ("The service level is 75%.", "75%"),
        ("## 47.3 percent were late", "47.3 percent"),
    ],
)
def test_a_figure_does_not_hide_in_what_resembles_an_exception(answer, figure):
    assert untraced(answer) == [figure]


@pytest.mark.parametrize(
    "steps",
    [
        [("print('mean:', 812.44)", "mean: 812.44")],
        [("print('The mean is 812.44')", "The mean is 812.44")],
        [("print(round(812.4412, 2))", "812.44")],
        [("mean = 812.44", ""), ("mean", "812.44")],
        [("df[df.x > 812.44].assign(mean=812.44)", "mean 812.44")],
        [("!echo 812.44", "812.44")],
    ],
)
def test_what_the_model_typed_is_no_evidence(steps):
    assert untraced("The mean is 812.44.", *steps) == ["812.44"]


def test_a_round_number_that_is_only_printed_is_no_evidence_either():
    assert untraced("22 species.", ("n = 22\nprint(n, dict(n=22))", "22")) == ["22"]


@pytest.mark.parametrize(
    ("code", "result", "figure"),
    [
        ("overall = 0.062\nprint(overall * 100)", "6.2", "6.2%"),
        ("plt.figure(figsize=(12, 4))", "", "12"),
        ("df.late.mean() * 100", "31.5", "100%"),
        ("assert count == 812", "", "812"),
        ("df.to_string(index=False)", "", "100%"),
        ("df[df.label == 1].sum(axis=1)", "", "1%"),
    ],
)
def test_a_number_that_does_not_meet_the_data_is_no_choice(code, result, figure):
    assert untraced(f"It is {figure}.", (code, result)) == [figure]


@pytest.mark.parametrize(
    ("code", "result", "figure"),
    [
        ("(df.status == 503).sum()", "7", "503"),
        ("(df.days > 365).sum()", "7", "365"),
        ("df[df['year'].isin([2014, 2015])]", "7", "2015"),
        ("[(df.ms > each).sum() for each in (100, 150)]", "7", "150"),
        ("df.loc['C0562']", "Name: C0562", "C0562"),
    ],
)
def test_a_key_that_picks_rows_out_is_not_marked(code, result, figure):
    assert untraced(f"There are 7 for {figure}.", (code, result)) == []


def test_a_band_may_start_one_above_a_cut_of_the_code():
    step = "pd.cut(df.days, [0, 30, 60, 90], labels=['1-30', '31-60', '61-90'])", "31-60  7"
    assert untraced("They are 31–60, 61-90 or 91+ days late.", step) == []
    assert untraced("61 are 41–60 days late.", step) == ["61", "41"]


def test_a_figure_that_was_seen_before_it_was_typed_leads_to_where_it_was_seen():
    (figure,) = verdicts("812.44", "nothing", "812.4412", ("print(812.44)", "812.44"))
    assert (figure.seen, figure.step) == (True, 2)


def test_a_figure_leads_to_the_latest_line_that_shows_it():
    (figure,) = verdicts("8.2% are late", "mean    8.2 days", "rows   1200\nlate   0.0821\nother  0.5", "nothing")
    assert (figure.step, figure.line) == (2, "late 0.0821")


def test_a_long_line_keeps_its_start_and_the_match():
    (figure,) = verdicts("812.44", f"north {'x ' * 500}812.44 {'y ' * 500}")
    assert figure.line.startswith("north")
    assert "812.44" in figure.line
    assert len(figure.line) < 130


def test_a_rows_number_is_no_source_unless_the_index_has_a_name():
    rows = "".join(f"{number}   a\n" for number in range(24))
    assert untraced("17 customers", f"    shop\n{rows}") == ["17"]
    assert untraced("At hour 17", f"    shop\nhour\n{rows}") == []


def test_in_a_crowd_of_numbers_a_figure_has_to_be_close():
    crowd = " ".join(f"{number * 0.731:.3f}" for number in range(200))
    assert untraced("37, 36.55 and 73.1", crowd) == ["37"]
    assert untraced("37", "36.550 37.281 38.012") == []


def test_what_only_shapes_the_output_spoils_no_result():
    code = "plt.figure(figsize=(12, 4))\nprint('=' * 40, f'{n:15d}', df.head(20))"
    assert untraced("12, 40, 15 and 20", (code, "12 40 15 20")) == []
    assert untraced("12, 40, 15 and 20", (code, "")) == ["12", "40", "15"]


def test_a_choice_shows_the_line_of_code_that_made_it():
    (figure,) = verdicts("Those over 250.", ("import os\nbig = df[df.x > 250]", ""))
    assert (figure.seen, figure.is_chosen, figure.line) == (True, True, "big = df[df.x > 250]")


def test_a_guess_in_a_comment_does_not_spoil_the_result_that_confirms_it():
    assert untraced("43.92", ("df.x.mean()  # about 43.92", "43.9219")) == []


def test_the_choices_and_names_of_the_code_need_no_source():
    code = "limit = 250\ntop_20 = df[(df.x > limit) & (df.at > '2025-03-04')].head(20)\ntop_20.to_csv('top_2025.csv')"
    assert untraced("The 20 rows over 250 since 4 March are in top_20 and top_2025.csv.", (code, "")) == []


def test_the_request_is_a_source_without_a_step():
    (figure,) = verdicts("None is over 1,234.", request="Any over 1234?")
    assert (figure.seen, figure.step) == (True, None)


def test_ten_thousand_figures_each_get_their_verdict():
    numbers = [f"{1000 + 7 * index}.25" for index in range(10_000)]
    assert untraced(", ".join(numbers), " ".join(numbers[::2])) == numbers[1::2]


@given(st.floats(11, 1e12), st.integers(0, 4), st.sampled_from(["", ","]))
def test_any_rounding_of_a_result_is_traced(value, places, separator):
    assert untraced(f"It is {value:{separator}.{places}f} in all.", repr(value)) == []


@given(st.lists(st.sampled_from([*"0123456789.,:-/%$`|#e \n", "999" * 200, "May", "```", "×10^", "k", "٣", "²", "T"])))
def test_no_text_breaks_the_tracer(parts):
    text = "".join(parts)
    found = verdicts(text, (text, text))
    assert all(before.end <= after.start for before, after in itertools.pairwise(found))
