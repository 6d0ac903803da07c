import json
from collections.abc import Callable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models.final_answers import ANNOUNCEMENTS, FINAL_ANSWERS

from jazz_nb.models.text_calls import calls_in, needs_reminder
from jazz_nb.record.events import Json

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def tool(name: str, **types: str) -> Json:
    properties = {key: {"type": kind} for key, kind in types.items()}
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}}


TOOLS = [
    tool("python", code="string", timeout="number"),
    tool("read_result", ref="string", offset="integer", limit="integer"),
    tool("search_result", pattern="string", ref="string"),
    tool("wait", seconds="number"),
    tool("page", teams="array", urgent="boolean"),
    tool("refresh"),
]


def read(text: str) -> list[tuple[str, Json]]:
    return [(call.name, json.loads(call.arguments)) for call in calls_in(text, TOOLS, cut_off=True)]


def envelope(name: str, arguments: object, key: str = "arguments") -> str:
    return json.dumps({"name": name, key: arguments})


def tags(template: str, arguments: Json) -> str:
    return "".join(
        template.format(key, value if isinstance(value, str) else json.dumps(value)) for key, value in arguments.items()
    )


Render = Callable[[str, Json], str]

MARKED: dict[str, Render] = {
    "hermes": lambda f, x: f"<tool_call>\n{envelope(f, x)}\n</tool_call>",
    "hermes, unclosed": lambda f, x: f"<tool_call>{envelope(f, x)}",
    "hermes, arguments as a string": lambda f, x: f"<tool_call>{envelope(f, json.dumps(x))}</tool_call>",
    "qwen coder": lambda f, x: (
        f"<tool_call>\n<function={f}>\n" + tags("<parameter={}>\n{}\n</parameter>\n", x) + "</function>\n</tool_call>"
    ),
    "qwen coder, values unclosed": lambda f, x: f"<function={f}>\n" + tags("<parameter={}>\n{}\n", x) + "</function>",
    "llama tag": lambda f, x: f"<|python_tag|>{envelope(f, x, 'parameters')}<|eom_id|>",
    "llama function": lambda f, x: f"<function={f}>{json.dumps(x)}</function>",
    "mistral list": lambda f, x: f"[TOOL_CALLS] [{envelope(f, x)}]",
    "mistral args": lambda f, x: f"[TOOL_CALLS]{f}[ARGS]{json.dumps(x)}",
    "deepseek": lambda f, x: f"<｜tool▁call▁begin｜>{f}<｜tool▁sep｜>{json.dumps(x)}<｜tool▁call▁end｜>",
    "deepseek, fenced": lambda f, x: (
        f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{f}\n```json\n{json.dumps(x)}\n```<｜tool▁call▁end｜>"
    ),
    "gpt-oss": lambda f, x: f"<|channel|>commentary to=functions.{f} <|constrain|>json<|message|>{json.dumps(x)}",
    "kimi": lambda f, x: (
        f"<|tool_call_begin|>functions.{f}:0<|tool_call_argument_begin|>{json.dumps(x)}<|tool_call_end|>"
    ),
    "glm": lambda f, x: f"<tool_call>{f}" + tags("<arg_key>{}</arg_key><arg_value>{}</arg_value>", x) + "</tool_call>",
    "xml": lambda f, x: f'<invoke name="{f}">' + tags('<parameter name="{}">{}</parameter>', x) + "</invoke>",
}
FORMATS: dict[str, Render] = MARKED | {
    "llama list": lambda f, x: f"[{f}({', '.join(f'{key}={value!r}' for key, value in x.items())})]",
    "bare": envelope,
    "fenced": lambda f, x: f"```json\n{envelope(f, x)}\n```",
}
every_format = pytest.mark.parametrize("render", FORMATS.values(), ids=FORMATS)
every_marker = pytest.mark.parametrize("render", MARKED.values(), ids=MARKED)

PIECES = [*"\"'\\{}[]<>`\n\té", "    ", "x = 1", "</", "</b>", '"""', "```", "<think>", "'</think>'", '"</function>"']
codes = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "".join(pieces).strip("\n"))
calls = st.one_of(
    st.tuples(st.just("python"), st.fixed_dictionaries({"code": codes}, optional={"timeout": st.floats(0, 1e6)})),
    st.tuples(st.just("read_result"), st.fixed_dictionaries({"ref": st.integers().map(str), "offset": st.integers()})),
    st.tuples(st.just("page"), st.fixed_dictionaries({"teams": st.lists(st.text("ab")), "urgent": st.booleans()})),
    st.just(("refresh", {})),
)
CALL = MARKED["hermes"]("wait", {"seconds": 1})


@every_format
@seeded
@given(st.lists(calls, min_size=1, max_size=3), st.sampled_from(["", "Let me check.\n", "<think>Hm.</think>"]))
def test_calls_come_back_as_they_were_written(render: Render, made: list[tuple[str, Json]], lead: str) -> None:
    text = lead + "\n".join(render(*call) for call in made)
    assert read(text) == made
    assert needs_reminder(text, TOOLS)


@every_format
def test_a_call_that_is_cut_off_anywhere_never_runs_in_part(render: Render) -> None:
    arguments = {"code": "df = df[df.a < 1]\nprint({'n': len(df)})"}
    text = render("python", arguments)
    for cut in range(len(text)):
        for call in calls_in(text[:cut], TOOLS, cut_off=True):
            assert not is_json(call.arguments) or json.loads(call.arguments) == arguments


def is_json(text: str) -> bool:
    try:
        json.loads(text or "{}", strict=False)
    except ValueError:
        return False
    return True


@every_marker
def test_cut_off_arguments_come_back_raw(render: Render) -> None:
    [call] = calls_in(render("python", {"code": "total = 100"}).partition("00")[0], TOOLS, cut_off=True)
    assert (call.id, call.name) == ("", "python")
    assert call.arguments.endswith("total = 1")


@every_marker
def test_an_unknown_tool_is_asked_about_and_never_returned(render: Render) -> None:
    text = render("shell", {"command": "ls"})
    assert (read(text), needs_reminder(text, TOOLS)) == ([], True)


@every_marker
@pytest.mark.parametrize("lead", ["The date format is odd. ", "Values above 9 were dropped.\n\n"])
def test_a_marker_needs_no_announcement(render: Render, lead: str) -> None:
    assert read(lead + render("wait", {"seconds": 1})) == [("wait", {"seconds": 1})]


@every_format
@pytest.mark.parametrize(
    "frame",
    [
        "<think>{}</think>It is 4.",
        "<thinking>Let me run this:\n{}\n</thinking>",
        "<think>Let me run this:\n{}",
        "Let me run this:\n{}\n</think>\nIt is 4.",
        "[THINK]{}[/THINK]It is 4.",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>It is 4.",
        "A call looks like this:\n{}",
        "Here is an example.\n\n{}",
        "You can send:\n````\n{}\n````",
    ],
)
def test_a_call_that_is_thought_or_shown_is_left_alone(render: Render, frame: str) -> None:
    text = frame.format(render("wait", {"seconds": 1}))
    assert (read(text), needs_reminder(text, TOOLS)) == ([], False)


@pytest.mark.parametrize(
    "text",
    [
        f"The log has one odd entry.\n{CALL}\nIt froze the worker.",
        f"{CALL}\n\nThat is how Hermes asks for a pause.",
        f"The model wrote {CALL} and stopped.",
        "Let me run this:\n```python\nlen(df)\n```\nThe answer is 12.",
        "Let me run this:\n```\nlen(df)\n```",
        "<tool_call><function=pyt",
        "Let me run this:\n```python\ndf.describe(",
    ],
)
def test_a_doubtful_call_is_asked_about_and_never_returned(text: str) -> None:
    assert (read(text), needs_reminder(text, TOOLS)) == ([], True)


@pytest.mark.parametrize("thought", ['<tool_call>{"name": "python", "arguments": {"code": "x', "```python\nx\n"])
def test_what_thinking_leaves_open_ends_with_it(thought: str) -> None:
    assert read(f"Maybe {thought}</think>\n{CALL}") == [("wait", {"seconds": 1})]


@every_format
def test_a_call_inside_a_calls_code_is_only_code(render: Render) -> None:
    arguments = {"code": f"parse('<tool_call>{envelope('refresh', {})}</tool_call>')"}
    assert read(render("python", arguments)) == [("python", arguments)]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "python", "arguments": {"code": "if a:\n    b"}}',
        '[python(code="if a:\n    b")]',
        "<function=python><parameter=code>\nif a:\n    b\n</parameter>",
        "I'll now run this:\n```python\nif a:\n    b\n```",
        "It has gaps. Let me count them.\n\n  ```py\n  if a:\n      b\n  ```\n",
    ],
)
def test_code_keeps_its_lines_and_indentation(text: str) -> None:
    assert read(text) == [("python", {"code": "if a:\n    b"})]


def test_only_the_announced_blocks_that_end_a_reply_are_calls() -> None:
    text = "This failed:\n```python\na\n```\nLet me load it:\n```python\nb\n```\nThen I'll plot it:\n```python\nc\n```"
    assert read(text) == [("python", {"code": "b"}), ("python", {"code": "c"})]


def test_a_fenced_block_is_no_call_without_the_python_tool() -> None:
    assert calls_in("Let me run this:\n```python\n1\n```", [tool("wait")], cut_off=True) == []


@pytest.mark.filterwarnings("error")
def test_a_pattern_in_a_python_list_keeps_its_backslashes() -> None:
    assert read(r'[search_result("\d+"), wait(2)]') == [
        ("search_result", {"pattern": r"\d+"}),
        ("wait", {"seconds": 2}),
    ]


def test_few_final_answers_get_a_reminder_although_many_were_written_to_look_like_announcements() -> None:
    reminded = [answer for answer in FINAL_ANSWERS if needs_reminder(answer, TOOLS)]
    assert len(reminded) < 0.1 * len(FINAL_ANSWERS), reminded


@pytest.mark.parametrize(
    "answer",
    [
        "Which region do you mean? Also, I'll need the year.",
        "Please upload the second file. I will then compare the two.",
        "Tell me if you want the outliers kept. I'll redo the chart.",
    ],
)
def test_a_reply_that_waits_for_the_user_is_no_announcement(answer: str) -> None:
    assert not needs_reminder(answer, TOOLS)
    assert needs_reminder("Why is it empty? Let me check your file.", TOOLS)


def test_most_announcements_get_a_reminder() -> None:
    missed = [text for text in ANNOUNCEMENTS if not needs_reminder(text, TOOLS)]
    assert len(missed) < 0.25 * len(ANNOUNCEMENTS), missed


def test_no_announcement_yields_a_call() -> None:
    assert [text for text in ANNOUNCEMENTS if read(text)] == []


@every_format
def test_windows_line_ends_change_nothing(render: Render) -> None:
    arguments = {"code": "if a:\n    b"}
    text = f"Let me check.\n{render('python', arguments)}\n".replace("\n", "\r\n")
    assert needs_reminder(text, TOOLS)
    assert read(text) == [("python", arguments)]


def test_a_python_block_with_windows_line_ends_is_a_call() -> None:
    assert read("Let me run:\r\n```python\r\na\r\nb\r\n```\r\n") == [("python", {"code": "a\nb"})]


SAMPLES = [render("python", {"code": "x", "timeout": 1}) for render in FORMATS.values()]
scraps = st.builds(lambda text, a, b: text[a:][:b], st.sampled_from(SAMPLES), st.integers(0, 40), st.integers(0, 120))


@settings(seeded, max_examples=400)
@given(st.lists(scraps | st.sampled_from([*PIECES, "\0", "\ud800", "Let me run:"]) | st.text()).map("".join))
def test_any_text_is_read_without_raising(text: str) -> None:
    assert needs_reminder(text, TOOLS) in (True, False)
    assert {call.name for call in calls_in(text, TOOLS, cut_off=True)} <= {tool["function"]["name"] for tool in TOOLS}


@pytest.mark.parametrize("opener", ["<tool_call>[", '{"name": "page", "arguments": ', "[page(teams="])
@pytest.mark.parametrize(
    "value", ["[" * 5000 + "]" * 5000, "9" * 5000, "-" * 5000 + "1"], ids=["deep", "long", "signs"]
)
def test_values_beyond_pythons_limits_yield_no_call(opener: str, value: str) -> None:
    assert calls_in(f"{opener}{value})]}}", TOOLS, cut_off=True) == []
