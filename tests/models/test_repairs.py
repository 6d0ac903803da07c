"""A request that is refused for its shape is repaired, and the repair is on record."""

import base64
import io
import json
from itertools import count

import pytest
from PIL import Image

from jazz_nb.common import prompts
from jazz_nb.models import request_options
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.models.peculiarities import COMPLAINTS, PECULIARITIES, Dialect
from jazz_nb.models.provider_errors import diagnose
from jazz_nb.tools import schemas
from jazz_nb.tools.functions import named

from support.insides import state_of
from support.provider import Answer, Refusal, call, code
from support.script import fired, notices
from support.wires import Anthropic, Chat, DeepSeek, Gemini, Mistral, OpenAI, Responses, anthropic, claude
from support.wires.server import Refused

pytestmark = pytest.mark.usefixtures("hurried")
PLOT = "import matplotlib.pyplot as plt; plt.figure(figsize={size}, dpi=100); plt.plot([0, {number}]);"
THINKING = Answer(calls=[("python", {"code": "1"}), ("python", {"code": "2"})], reasoning="Hm.")


def plots(how_many, first_size=(1, 1)):
    return [code(PLOT.format(size=(1, 1) if number else first_size, number=number)) for number in range(how_many)]


def diagnosed(status, message, figures=0):
    error = RuntimeError(message)
    error.status_code = status
    request = ModelRequest([{"role": "user", "content": [{"type": "image_url"}] * figures}])
    return diagnose(error, Facts("a/b"), request)


def test_the_default_openai_model_moves_to_the_route_that_takes_tools_and_a_resume_stays_there(serve, stream):
    wire = serve(OpenAI)
    wire.play(THINKING, Refusal(401), "ok")
    run = wire.agent(stream=stream).resume(wire.agent(stream=stream).run("Go."))
    assert (run.answer, len(wire.refused), len(wire.heard[-1].all("signature"))) == ("ok", 1, 1)
    assert "Responses API from now on" in notices(run)[0].text


@pytest.mark.parametrize("protocol", ["tools", "code"])
def test_a_gateway_without_a_chat_route_is_refused_once_and_writes_summaries_too(serve, monkeypatch, protocol):
    wire, numbers = serve(Responses), count()

    def read(heard):
        if not heard.path.endswith("/responses"):
            raise Refused(Refusal(400, "/v1/chat/completions is not supported. Please use /v1/responses."))
        Responses.read(wire, heard)

    def answer(heard):
        source = f"print({next(numbers)}, 'lorem ' * 500)"
        if "Notes." in str(heard.all("user")):
            return "ok"
        if len(heard.parts) == 2 and len(wire.heard) > 1:  # only a summary's request is so short
            return "Notes."
        return code(source) if heard.tools else f"```python\n{source}\n```"

    monkeypatch.setattr(wire, "read", read)
    wire.play(answer)
    run = wire.agent(model=OpenAI.model, protocol=protocol, context_window="8k", max_iterations=20).run("Go.")
    assert (run.answer, len(wire.refused)) == ("ok", 1) and "compaction" in fired(run)


def test_what_one_model_refused_is_not_held_against_another(serve):
    wire = serve(OpenAI)
    wire.play(Refusal(401))
    other = serve(Chat)
    assert other.agent().resume(wire.agent().run("Go.")).answer == "ok"


def test_a_limit_on_images_is_learned_once_and_the_older_ones_are_named(serve):
    wire = serve(Chat)
    wire.most_images = 3
    wire.play(*plots(5), Refusal(401), *plots(4), "ok")
    run = wire.agent().resume(wire.agent().run("Go."))
    assert (run.status, len(wire.refused)) == ("done", 1)
    assert [len(heard.all("image")) for heard in wire.heard] == [0, 1, 2, 3, 1, 2, 2, 3, 1, 2, 3]
    assert prompts.FIGURES_HIDDEN.format(figures="1 figure", step=1) in wire.heard[-1].all("user")
    assert json.dumps(run.messages).count("data:image/png") == 9


def test_a_known_limit_on_images_is_never_met(serve):
    wire = serve(Mistral)
    wire.play(*plots(10), "ok")
    assert (wire.agent().run("Go.").status, wire.refused) == ("done", [])


def test_a_wide_figure_is_shrunk_for_the_model_alone(serve):
    wire = serve(Anthropic)
    wire.play(*plots(22, first_size=(28, 4)), "ok")
    run = wire.agent().run("Go.")
    sent = wire.heard[-1].all("image")
    kept = run.messages[4]["content"][1]["image_url"]["url"].partition(",")[2]
    widths = [Image.open(io.BytesIO(base64.b64decode(image))).width for image in (sent[0], kept)]
    assert (run.status, wire.refused, len(sent)) == ("done", [], 22) and widths[0] == 2_000 < widths[1]


@pytest.mark.parametrize(
    ("kind", "sent"), [("GIF", "data:image/png"), ("JPEG", "data:image/jpeg"), (None, "not an image")]
)
def test_a_figure_is_sent_as_what_it_is(kind, sent):
    file = io.BytesIO(b"no picture")
    if kind:
        Image.new("RGB", (8, 8)).save(file, kind)
    url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    assert sent in str(request_options._fitted({"type": "image_url", "image_url": {"url": url}}))


@pytest.mark.parametrize(
    ("status", "message", "most"),
    [
        (400, "Total number of images exceeds the maximum allowed of 8.", 8),
        (400, "At most 1 image(s) may be provided in one request.", 1),
        (400, "Too many images: 30 images were provided, but the model supports a maximum of 10 images.", 10),
        (400, "messages.2.content.1.image.source.base64: image exceeds 5 MB maximum", 15),
        (400, "Request payload size exceeds the limit: 20971520 bytes.", 15),
        (413, "Request Entity Too Large", 15),
        (404, "No endpoints found that support image input", 0),
        (400, "Invalid content type. image_url is only supported by certain models.", 0),
    ],
)
def test_a_refusal_of_images_says_how_many_to_send(status, message, most):
    assert diagnosed(status, message, figures=30).repair.demands.most_figures == most


@pytest.mark.parametrize(
    ("status", "message", "window", "sent"),
    [
        (429, "Request too large for gpt-4.1 on tokens per min (TPM): Limit 30000, Requested 37313.", 30_000, 37_313),
        (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131_072, 537_812),
        (
            400,
            "The decoder prompt (length 5951) is longer than the maximum model length of 4096. For image",
            4096,
            5951,
        ),
        (400, "input length and `max_tokens` exceed context limit: 143000 + 64000 > 200000", 136_000, 143_000),
        (400, "greater than the context length (n_keep: 1305>= n_ctx: 512)", 512, 1_305),
        (400, "Request payload size exceeds the limit: 20971520 bytes.", None, None),
    ],
)
def test_an_overflow_teaches_the_right_window(status, message, window, sent):
    fault = diagnosed(status, message)
    assert (fault.cause, fault.window, fault.sent) == ("overflow", window, sent)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (
            400,
            "Failed to call a function. Please adjust your prompt. failed_generation: the context length of an image",
        ),
        (424, "The system encountered an unexpected error during processing. Try your request again."),
        (429, "Rate limit reached for images per min: Limit 5000, Used 4990, Requested 40."),
        (500, "Could not load the image encoder"),
    ],
)
def test_what_another_try_may_cure_is_retried(status, message):
    assert diagnosed(status, message, figures=2).cause == "transient"


def test_a_learned_window_outlasts_a_resume_unless_the_user_sets_another(agent, provider):
    numbers = count()

    def answer(seen):
        if seen.is_summary:
            return "Notes."
        return Refusal(401) if provider.overflows else code(f"print({next(numbers)}, 'lorem ipsum ' * 200)")

    provider.play(answer, window=6_000)
    run = agent().resume(agent().run("Go."))
    assert (state_of(run).limits.window, provider.overflows) == (6_000, 1)
    assert state_of(agent(context_window="20k").resume(run)).limits.window == 20_000


def test_a_window_that_nothing_fitted_is_tried_again_on_a_resume(agent, provider):
    provider.play("ok", window=300)
    run = agent().run("Go.")
    provider.play("ok")
    assert (run.status, agent().resume(run).status) == ("failed", "done")


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Anthropic, claude.STALE),
        (Anthropic, anthropic.MODIFIED),
        (Anthropic, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (Gemini, "Corrupted thought signature."),
        (Responses, "The encrypted content for item rs_1 could not be verified."),
    ],
    ids=["stale", "regrouped", "another account's", "Gemini's", "OpenAI's"],
)
def test_thinking_that_is_refused_is_not_sent_again_even_after_a_resume(serve, stream, kind, message):
    wire = serve(kind)
    wire.play(THINKING, Refusal(400, message), Refusal(401), THINKING, "ok")
    run = wire.agent(stream=stream).resume(wire.agent(stream=stream).run("Go."))
    assert run.answer == "ok" and wire.heard[1].all("signature") and not wire.refused
    assert [bool(heard.all("signature")) for heard in wire.heard[2:]] == [False, False, True]
    assert len(wire.heard[-1].all("call")) == (3 if message == anthropic.MODIFIED else 4)


def test_a_refusal_that_its_repair_does_not_cure_ends_the_run(serve):
    wire = serve(Anthropic)
    wire.play(THINKING, Refusal(400, claude.STALE))
    run = wire.agent().run("Go.")
    assert (run.status, len(wire.heard)) == ("failed", 3) and claude.STALE in run.answer and "fork" in run.answer


@pytest.mark.parametrize(("model", "refusals"), [(DeepSeek.model, 0), ("openai/an-alias", 1)])
def test_deepseek_gets_reasoning_back_where_it_had_none(serve, monkeypatch, stream, model, refusals):
    wire = serve(DeepSeek)
    monkeypatch.setenv("OPENAI_API_KEY", wire.key)
    wire.play(code("1"), code("2"), "ok")
    assert (wire.agent(model=model, stream=stream).run("Go.").answer, len(wire.refused)) == ("ok", refusals)


def test_a_gateway_that_takes_no_cache_markers_is_refused_once_also_across_agents(serve):
    wire = serve(Chat)
    wire.play(call("delegate", task="Count."), "One.", "ok")
    assert (wire.agent(model="openai/claude-sonnet-5-5").run("Go.").answer, len(wire.refused)) == ("ok", 1)


def test_an_error_that_is_only_a_string_is_shown(serve, monkeypatch):
    wire = serve(Chat)
    monkeypatch.setenv("LM_STUDIO_API_KEY", wire.key)
    monkeypatch.setattr(wire, "error", lambda refusal: {"error": refusal.message})
    wire.play(Refusal(400, "No models loaded."))
    assert "lm_studio/qwen3: No models loaded." in wire.agent(model="lm_studio/qwen3").run("Go.").answer


@pytest.mark.parametrize(("before", "advice"), [([], "request_options"), ([code("1")], "history")])
def test_an_unknown_refusal_is_shown_with_advice_that_fits(agent, provider, before, advice):
    provider.play(*before, Refusal(400, "The moon is in the wrong phase."))
    run = agent().run("Go.")
    assert "wrong phase" in run.answer and advice in run.answer and "model's name" not in run.answer
    assert fired(run) == []


def test_a_parameter_whose_name_claude_refuses_gets_another(serve):
    def measure(größe: int) -> int:
        return 2 * größe

    wire = serve(Anthropic)
    wire.play(call("measure", gr__e=4), lambda heard: heard.all("result")[0])
    assert wire.agent(tools=[measure]).run("Go.").answer == "8"


def test_alternatives_that_are_references_keep_their_parameters():
    kinds = {"Pod": {"properties": {"pod": {"type": "string"}}}, "Node": {"properties": {"node": {"type": "string"}}}}
    branches = [{"$ref": f"#/$defs/{name}"} for name in (*kinds, "Missing")]
    offered = schemas.of_tool("find", "", {"oneOf": [*branches, True], "$defs": kinds})["function"]["parameters"]
    assert list(offered["properties"]) == ["pod", "node"] and "oneOf" not in offered


def test_more_tools_than_a_provider_takes_get_advice(serve):
    tools = [named(lambda: 1, f"tool_{number}") for number in range(130)]
    assert 'server\'s with "tools"' in serve(Chat).agent(tools=tools).run("Go.").answer


def test_each_peculiarity_has_a_source_and_sets_only_what_a_dialect_has():
    assert all(row.source for row in (*PECULIARITIES, *COMPLAINTS))
    assert all(Dialect(**row.traits) != Dialect() for row in PECULIARITIES)
