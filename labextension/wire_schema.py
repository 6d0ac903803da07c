"""Prints the JSON Schema of the wire's models, from which build.js writes src/protocol.ts.

A model that is inside one of these is found by itself. Only a new message, or a new union that TypeScript is to know by
name, is listed here.
"""

import json
from typing import Any

from pydantic import TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema

from jazz_nb.server import listing, runs, stand_ins
from jazz_nb.views import cards, cell_outputs, controls, edits, export, feed, gauges, paging, rows
from jazz_nb.views.inspector import handler, payloads

UNIONS = {
    "ControlRequest": controls.ControlRequest,
    "Gauge": gauges.Gauge,
    "ListedRun": cards.ListedRun,
    "PageRequest": paging.PageRequest,
    "PanelMessage": feed.PanelMessage,
    "PanelRequest": feed.PanelRequest,
    "Question": handler.Question,
    "Reference": paging.Reference,
    "Row": rows.Row,
    "Tab": payloads.Tab,
}
ANSWERS = {
    "start": handler.FirstView,
    "runs": handler.RunsPage,
    "overview": payloads.Overview,
    "frame": payloads.FrameDetail,
    "row": payloads.WholeRow,
    "export": export.ExportedFile,
    "read": paging.TextPage,
    "find": paging.TextPage,
}
MESSAGES = [
    cards.OutputMetadata,
    cell_outputs.StandInMetadata,
    create_model("Answers", __doc__="The answer to each type of question.", **ANSWERS),
    edits.EditsMetadata,
    handler.InspectorReply,
    handler.Ticket,
    cell_outputs.UndoNews,
    runs.Obeyed,
    runs.RouteFailure,
    runs.RunCode,
    listing.RunListing,
    runs.RunOrigin,
    stand_ins.CellOutputs,
    stand_ins.MissedRuns,
    stand_ins.OpenNotebook,
]


class WithoutFieldTitles(GenerateJsonSchema):
    """Leaves out the titles of fields, each of which would become a type of its own."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def wire_schema() -> dict[str, Any]:
    named = UNIONS | {model.__name__: model for model in MESSAGES}
    inputs = [(name, "serialization", TypeAdapter(annotation)) for name, annotation in named.items()]
    schemas, shared = TypeAdapter.json_schemas(inputs, schema_generator=WithoutFieldTitles)
    unions = {name: schemas[name, "serialization"] for name in UNIONS}
    return {"$defs": dict(sorted((shared["$defs"] | unions).items()))}


if __name__ == "__main__":
    print(json.dumps(wire_schema()))
