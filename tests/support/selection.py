"""Which tests are `slow`. A bare `pytest` leaves them out, so that it takes a few minutes. CI runs every test.

Leave a test out if it takes seconds, and a quicker one covers the main behaviour of its feature. A run in this process
takes about 0.1 s, a new process 0.7 s, one that imports litellm 3.5 s, and a page of JupyterLab 10 s or more.

To move a folder, a module or a test between the two sets, add or delete its line. A line is the start of a test's id,
and the longest line that fits decides.
"""

import zlib

NONE, ALL = 0, 1

# What runs by default: none of it, all of it, or one in so many of each test's cases.
# With a prime for that number, the cases that run tend to differ in every parameter.
BY_DEFAULT = {
    "browser/": NONE,
    "browser/test_panel.py::test_an_investigation_is_shown_live": ALL,
    "control/test_approval.py::test_with_nobody_to_ask_a_notebook_parks": NONE,
    "control/test_cli.py::test_a_terminal_is_asked": NONE,
    "control/test_jupyters_interrupt.py::test_it_ends_a_wait_for_a_frozen_server": NONE,
    "control/test_jupyters_interrupt.py::test_it_ends_a_wait_for_a_server": NONE,
    "durability/test_every_cut.py": NONE,
    "durability/test_faults.py::test_a_read_only_store": 3,
    "durability/test_faults.py::test_with_no_room": 5,
    "durability/test_fork_and_gc.py::test_gc_takes_the_variables": NONE,
    "durability/test_inputs.py": 7,
    "durability/test_resume.py::test_a_restart_is_no_stop": NONE,
    "durability/test_resume.py::test_a_value_over_the_limit": NONE,
    "durability/test_resume.py::test_the_command_line_resumes": NONE,
    "durability/test_resume.py::test_three_resumes_that_die": NONE,
    "durability/test_run_all.py": 3,
    "durability/test_run_all.py::test_each_row": NONE,
    "durability/test_run_all_property.py": NONE,
    "execution/test_execute.py": 7,
    "execution/test_nothing_hidden.py": 3,
    "guards/test_answers.py::test_the_command_marks_the_figure": NONE,
    "guards/test_budget.py::test_the_hard_timeout_ends": 5,
    "guards/test_code_protocol.py": 3,
    "guards/test_context.py": NONE,
    "guards/test_context.py::test_a_cycle_is_a_warning": ALL,
    "guards/test_context.py::test_the_real_window_is_learned": 3,
    "guards/test_meltdown.py": 3,
    "guards/test_outages.py::test_a_run_that_is_killed_meanwhile": NONE,
    "guards/test_outages.py::test_steering_reaches_the_very_next_try": NONE,
    "guards/test_outages.py::test_the_time_cap_ends": NONE,
    "guards/test_outages.py::test_the_wait_is_shown": NONE,
    "guards/test_properties.py": NONE,
    "guards/test_replies.py": 3,
    "guards/test_replies.py::test_calls_past_the_limit": NONE,
    "keep/test_exports_that_run.py::test_a_run_that_was_undone_late": NONE,
    "keep/test_exports_that_run.py::test_a_write_that_an_earlier_run": NONE,
    "keep/test_exports_that_run.py::test_no_cell_has_an_effect_before": NONE,
    "keep/test_exports_that_run.py::test_of_a_step_that_was_cut_off": NONE,
    "keep/test_exports_that_run.py::test_what_the_set_up_itself_lacks": NONE,
    "keep/test_new_cells.py::test_three_runs_leave_code": NONE,
    "keep/test_other_data.py": 7,
    "keep/test_other_data.py::test_functions_that_call_themselves": NONE,
    "keep/test_slices.py": 3,
    "keep/test_slices.py::test_a_slice_gives_the_runs_values": 17,
    "keep/test_verifying.py": NONE,
    "keep/test_verifying.py::test_a_change_in_place_is_verified": ALL,
    "keep/test_verifying.py::test_a_write_that_only_the_trial_comes_to": ALL,
    "keep/test_verifying.py::test_the_code_of_somebody_elses_run": ALL,
    "magic/test_magic.py": 3,
    "magic/test_seeing.py": NONE,
    "masking/test_secrets.py": 7,
    "models/": 11,
    "models/test_conformance.py::test_signatures_come_back_unchanged": NONE,
    "models/test_download.py": NONE,
    "models/test_download.py::test_a_model_is_fetched_once": ALL,
    "models/test_download.py::test_a_quantization_picks": ALL,
    "models/test_interview.py::test_the_command_asks_only_when_told_to": NONE,
    "models/test_keys.py::test_a_companys_certificate": NONE,
    "models/test_litellm_internals.py": ALL,
    "models/test_long_run.py": NONE,
    "models/test_neighbours.py::test_a_fresh_process_connects": NONE,
    "models/test_prefix.py::test_a_compaction_lifts_the_pressure": NONE,
    "observe/test_differential.py": 23,
    "observe/test_other_programs.py": 3,
    "observe/test_sources.py": NONE,
    "observe/test_threads.py": 3,
    "observe/test_transactions.py": 3,
    "safety/test_limits.py::test_a_resume_keeps_a_cap_that_is_higher": NONE,
    "safety/test_strangers_store.py::test_their_run_goes_on_under": NONE,
    "server/test_routes.py": 3,
    "server/test_routes.py::test_installing_enables": NONE,
    "telemetry/test_exporters_output.py": NONE,
    "telemetry/test_telemetry.py": 3,
    "telemetry/test_telemetry.py::test_a_process_without_a_provider": NONE,
    "test_docs.py::test_the_examples_of_a_page": NONE,
    "test_notebooks.py": NONE,
    "test_notebooks.py::test_the_tour_runs_without_a_key": ALL,
    "tools/test_calls.py": 3,
    "tools/test_map.py": NONE,
    "tools/test_map.py::test_an_item_whose_process_dies": ALL,
    "tools/test_map.py::test_tools_keep_their_risk": ALL,
    "tools/test_map.py::test_what_cannot_be_mapped": ALL,
    "tools/test_mcp.py": NONE,
    "tools/test_mcp.py::test_a_servers_tools_need_approval": ALL,
    "tools/test_mcp.py::test_a_wrong_setting_is_refused": ALL,
    "tools/test_mcp.py::test_every_page_of_a_servers_tools": ALL,
    "tools/test_offload.py": 3,
    "tools/test_offload.py::test_memory_does_not_grow": NONE,
    "tools/test_results.py::test_a_resume_in_a_new_process": NONE,
    "tools/test_results.py::test_a_value_of_a_scripts_own_class": NONE,
    "tools/test_results.py::test_the_command_line_shows": NONE,
    "tools/test_subagents.py::test_a_journal_that_ends_at_any_record": NONE,
    "tools/test_subagents.py::test_a_kill_two_sub_agents_down": NONE,
    "undo/test_undo.py": 3,
    "undo/test_undo.py::test_a_step_that_was_killed_half_way": NONE,
    "undo/test_undo.py::test_undo_does_not_state_as_fact": NONE,
    "values/test_snapshots.py": 3,
    "views/test_cell_outputs.py::test_a_display_over_five": NONE,
    "views/test_change_list.py::test_thousands_of_changes": NONE,
    "views/test_export.py::test_the_saved_output_stays_under_200_kb": NONE,
    "views/test_inspector.py": NONE,
    "views/test_inspector.py::test_each_request_is_shown": ALL,
    "views/test_panel.py::test_hundreds_of_clicks": NONE,
    "views/test_panel.py::test_the_panel_is_sent_changes": NONE,
    "views/test_report.py::test_a_whole_notebook": NONE,
    "views/test_report.py::test_markdown_has_an_altair_chart": NONE,
    "views/test_report.py::test_the_magic": NONE,
    "views/test_terminal.py": NONE,
}


def quick_cases(test, cases):
    """Return those of a test's cases that run by default. `test` is written as `folder/module.py::function`."""
    lines = [line for line in BY_DEFAULT if test.startswith(line)]
    one_in = BY_DEFAULT[max(lines, key=len)] if lines else ALL
    if one_in == NONE:
        return []
    # Tests that share their parameters start at different ones, so that each provider, say, has its turn.
    first = zlib.crc32(test.encode()) % min(one_in, len(cases))
    return cases[first::one_in]
