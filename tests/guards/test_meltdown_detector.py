import traceback
from collections.abc import Iterable

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.record.meltdown_detector import POLL_CALLS, REPEATS, WINDOW, Alarm, MeltdownDetector, call_key

Step = tuple[str, object, str, bool]

WAIT: Step = ("wait", {"seconds": 5}, "Waited.", False)

any_step = st.tuples(st.sampled_from(["python", "fetch"]), st.sampled_from("abc"), st.sampled_from("xy"), st.booleans())


def ran(code: str, result: str = "(no output)") -> Step:
    return "python", {"code": code}, result, False


def raised(code: str, filename: str = "<cell>") -> Step:
    with pytest.raises(Exception) as caught:
        exec(compile(code, filename, "exec"), {})
    return "python", {"code": code}, "".join(traceback.format_exception(caught.value)), True


def after(steps: Iterable[Step], detector: MeltdownDetector | None = None) -> MeltdownDetector:
    detector = detector or MeltdownDetector()
    for step in steps:
        detector = detector.after(*step)
    return detector


def alarms(steps: Iterable[Step]) -> list[tuple[int, Alarm, int]]:
    """Each alarm's step, rule and count of meltdowns, in a run that is nudged at once."""
    detector, found = MeltdownDetector(), []
    for number, step in enumerate(steps, start=1):
        detector = detector.after(*step)
        if alarm := detector.alarm:
            detector = detector.reset()
            found.append((number, alarm, detector.meltdowns))
    return found


def test_a_key_depends_on_the_tool_and_the_arguments_but_not_their_order() -> None:
    assert call_key("f", {"a": 1, "b": 2}) == call_key("f", {"b": 2, "a": 1})
    assert len({call_key("f", {"a": 1}), call_key("g", {"a": 1}), call_key("f", {"a": 2}), call_key("f", '{"a')}) == 4


@pytest.mark.parametrize(("distinct", "expected"), [(3, [(WINDOW, Alarm.WINDOW, 1)]), (4, [])])
def test_a_full_window_under_forty_percent_distinct_alarms_even_with_new_results(
    distinct: int, expected: list[tuple[int, Alarm, int]]
) -> None:
    assert alarms(ran(f"next(feeds[{n % distinct}])", str(n)) for n in range(WINDOW)) == expected


def test_new_results_keep_meltdowns_from_adding_up() -> None:
    assert [count for _, _, count in alarms(ran("next(ticks)", str(n)) for n in range(45))] == [1, 1, 1, 1]


@pytest.mark.parametrize("period", [1, 2, 5, 40])
def test_a_cycle_alarms_on_its_third_repeat_and_meltdowns_add_up(period: int) -> None:
    steps = [ran(f"print({n % period})", str(n % period)) for n in range(period + 9)]
    assert alarms(steps) == [(period + 3 * count, Alarm.REPEATS, count) for count in (1, 2, 3)]


def test_different_calls_that_print_nothing_are_progress() -> None:
    assert alarms(ran(f"x{n} = {n}") for n in range(50)) == []


def test_the_same_check_after_each_edit_is_no_groove() -> None:
    assert alarms(step for n in range(30) for step in (ran(f"fix({n})"), ran("df.shape", "(9, 2)"))) == []
    assert alarms(step for n in range(30) for step in (ran(f"fix({n})"), raised("assert False"))) == []


def test_the_same_error_from_different_code_alarms_the_third_time() -> None:
    steps = [raised("{}['a']"), raised("x = {}\nx['a']"), raised("def f():\n    return {}['a']\nf()")]
    assert alarms(steps) == [(3, Alarm.SAME_ERROR, 1)]


def test_what_was_printed_before_an_error_does_not_make_it_new() -> None:
    tool, arguments, result, _ = raised("1 / 0")
    assert after((tool, arguments, f"attempt {n}\n{result}", True) for n in range(3)).alarm is Alarm.SAME_ERROR


def test_a_cycle_of_errors_is_caught_though_each_cell_has_a_new_name() -> None:
    steps = [raised(["1 / 0", "def"][n % 2], filename=f"<cell {n}>") for n in range(5)]
    assert alarms(steps) == [(5, Alarm.REPEATS, 1)]


def test_errors_that_only_end_alike_are_different() -> None:
    assert alarms(raised(f"raise ValueError('field {n}\\nSee the manual.')") for n in range(3)) == []
    assert alarms(("fetch", {"id": n}, f'{{\n  "error": "no row {n}"\n}}', True) for n in range(3)) == []


def test_different_errors_are_debugging_until_they_fill_a_window() -> None:
    assert alarms(raised(f"name{n}") for n in range(WINDOW)) == [(WINDOW, Alarm.NO_PROGRESS, 1)]


def test_only_a_new_success_clears_the_meltdowns() -> None:
    nudged = after([ran("a")] * 4).reset()
    assert (nudged.keys, nudged.alarm, nudged.meltdowns) == ((), None, 1)
    assert after([ran("a"), raised("b"), WAIT, ran("a")], nudged).meltdowns == 1
    assert after([ran("b")], nudged).meltdowns == after([ran("a", "changed")], nudged).meltdowns == 0
    assert after([WAIT, ran("a", "changed")], nudged).meltdowns == 0


def test_an_alarm_outlasts_its_batch_unless_progress_follows() -> None:
    alarmed = after([raised("1 / 0")] * 3)
    assert after([raised("b"), WAIT], alarmed).alarm is Alarm.SAME_ERROR
    assert after([ran("b")], alarmed).alarm is None


def test_progress_does_not_excuse_a_window_that_is_still_narrow() -> None:
    assert after([*[ran("a")] * WINDOW, ran("b")]).alarm is Alarm.WINDOW


@given(st.lists(any_step, max_size=30), st.lists(any_step, max_size=POLL_CALLS))
def test_waiting_and_polling_never_alarms(past: list[Step], poll: list[Step]) -> None:
    detector = after(past)
    detector = detector.reset() if detector.alarm else detector
    window = detector.keys
    for step in [WAIT, *poll] * 15:
        detector = detector.after(*step)
        assert (detector.alarm, detector.keys) == (None, window)


def test_a_groove_is_caught_once_the_waiting_ends() -> None:
    polling = [WAIT, ran("job.done", "False")] * 20
    found = alarms([*polling, *[ran("job.done", "False")] * 13])
    assert found[0] == (len(polling) - 1 + POLL_CALLS + REPEATS, Alarm.REPEATS, 1)
    assert found[-1][2] == 3


def test_a_nudge_after_a_wait_leaves_its_poll_excused() -> None:
    nudged = after([*[ran("a")] * 4, WAIT]).reset()
    assert after([ran("a")] * POLL_CALLS, nudged).alarm is None


def test_a_wait_that_keeps_failing_is_an_error_outside_the_window() -> None:
    detector = after([("wait", {"seconds": "soon"}, "Not a number.", True)] * 3)
    assert (detector.alarm, detector.keys) == (Alarm.SAME_ERROR, ())


def test_a_long_run_remembers_its_first_calls() -> None:
    steps = [ran(f"x = {n}") for n in range(10_000)]
    assert after(steps[:REPEATS], after(steps)).alarm is Alarm.REPEATS


def test_a_lone_surrogate_is_text_like_any_other() -> None:
    assert after([ran("'\ud800'", "\ud800")] * 4).alarm is Alarm.REPEATS


@given(st.lists(any_step | st.just(WAIT), max_size=30), any_step)
def test_a_replay_gives_an_equal_groove_whatever_was_derived_from_it(steps: list[Step], extra: Step) -> None:
    detector = after(steps)
    detector.after(*extra).reset()
    assert detector == after(steps)


@pytest.mark.parametrize("period", [1, 2, 5])
def test_results_that_are_new_only_for_their_times_let_meltdowns_add_up(period: int) -> None:
    steps = [ran(f"pods({n % period})", f"web  Pending  {n + 55}s\nas of 10:00:{n:02}") for n in range(3 * WINDOW + 5)]
    assert [count for _, _, count in alarms(steps)] == [1, 2, 3]


def test_a_call_may_be_timed_five_times() -> None:
    assert alarms(ran("%time fit()", f"Wall time: 4{n} ms") for n in range(5)) == []


def test_times_that_different_calls_give_are_progress() -> None:
    assert alarms(ran(f"started({n})", f"2031-01-05T10:00:{n:02}Z, {n}s") for n in range(30)) == []


def test_errors_about_different_times_are_different() -> None:
    assert alarms(("fetch", {"hour": n}, f"No data at 0{n}:00:00", True) for n in range(5)) == []


def test_a_poll_that_shows_only_new_times_never_alarms() -> None:
    assert alarms(step for n in range(50) for step in (WAIT, ran("job()", f"running for {n}s"))) == []
