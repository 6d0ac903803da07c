"""What an OpenTelemetry exporter does in the middle of a step is no effect of the step's."""

import socket
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor, SpanExporter, SpanExportResult

from jazz_nb import tool
from jazz_nb.execution.workspace import KernelWorkspace

from support.script import play, py, results
from support.spans import collecting


class Shipping(SpanExporter):
    def __init__(self, address):
        self.address = address

    def export(self, spans):
        socket.create_connection(self.address).close()
        with Path("spans.txt").open("a") as file:
            print(*(span.name for span in spans), file=file)
        return SpanExportResult.SUCCESS


@pytest.mark.parametrize("processor", [SimpleSpanProcessor, BatchSpanProcessor])
def test_an_exporter_is_neither_blocked_nor_listed(processor, monkeypatch):
    @tool(risk="low")
    def look():
        trace.get_tracer("user").start_span("tool").end()
        trace.get_tracer_provider().force_flush()

    monkeypatch.setattr(KernelWorkspace, "assess", lambda *_: ())  # so that nothing is approved in advance
    code = "with trace.get_tracer('user').start_as_current_span('code'): {}\ntrace.get_tracer_provider().force_flush()"
    steps = ("look", {}), py(code.format("pass")), py(code.format("open('out.txt', 'w')"))
    with socket.create_server(("127.0.0.1", 0)) as server, collecting(processor(Shipping(server.getsockname()))):
        run = play(*steps, tools=[look], namespace={"trace": trace}, approval="risky")
    assert results(run)[1] == "True" and "out.txt, which was not approved" in results(run)[2]
    assert run.changes == [] and not run._handle.state.effects
    assert {"tool", "code"} <= set(Path("spans.txt").read_text().split())
