"""The parts of litellm that we use and that it does not document. Most would otherwise go missing in silence."""

import inspect
from importlib import import_module
from importlib.metadata import version

import pytest

from jazz_nb.models import litellm_patches

LOGGING = "litellm.litellm_core_utils.litellm_logging:Logging"
STREAM = "litellm.litellm_core_utils.streaming_handler:CustomStreamWrapper"
SILENCED = [name for name in vars(litellm_patches.Unlogged) if not name.startswith("__") and name != "reply_body"]


def moved(what):
    return f"litellm {version('litellm')} no longer has {what}. Adapt jazz_nb/runtime/models, or lower the upper bound."


def find(path):
    import_module("jazz_nb.models.litellm")  # which keeps litellm off the network
    module, _, name = path.partition(":")
    return getattr(import_module(module), name, None) or pytest.fail(moved(path))


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        *((LOGGING, name) for name in [*SILENCED, "update_environment_variables"]),
        *((STREAM, name) for name in litellm_patches.STREAM_LOGGING),
    ],
)
def test_each_method_that_we_silence_or_call_exists(owner, method):
    assert callable(getattr(find(owner), method, None)), moved(f"{owner}.{method}")


def test_a_stream_has_a_place_for_a_reason_to_end_that_comes_early(provider):
    """No other test would miss it: the error would pass for a stream that broke off, which is retried."""
    messages = [{"role": "user", "content": "Go."}]
    stream = find("litellm:completion")("openai/mock", messages, api_base=provider.url, api_key="none", stream=True)
    assert hasattr(stream, "intermittent_finish_reason"), moved(f"{STREAM}.intermittent_finish_reason")


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        ("litellm.main:responses_api_bridge_check", {"tools", "reasoning_effort", "api_base"}),
        (
            "litellm.litellm_core_utils.reasoning_effort_capability:resolve_supported_reasoning_efforts",
            {"deployment_is_mapped"},
        ),
        ("litellm:stream_chunk_builder", {"logging_obj", "count_prompt_tokens"}),
    ],
)
def test_each_function_takes_the_keywords_that_we_pass(function, keywords):
    missing = keywords - inspect.signature(find(function)).parameters.keys()
    assert not missing, moved(f"{missing} in {function}")


def test_the_log_takes_its_arguments_in_the_order_that_we_pass_them():
    order = ["model", "messages", "stream", "call_type", "start_time", "litellm_call_id", "function_id"]
    assert list(inspect.signature(find(LOGGING)).parameters)[:7] == order, moved(f"{order} in {LOGGING}")


def test_a_reason_for_a_replys_end_is_overheard_only_by_who_listens():
    translate = find("litellm.litellm_core_utils.core_helpers:map_finish_reason")
    with litellm_patches.finish_reasons() as heard:
        assert translate("error") == "stop"
    assert translate("end_turn") == "stop"
    assert heard == ["error"], moved("one table of finish reasons")
