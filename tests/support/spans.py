"""The real OpenTelemetry SDK as this process's tracer provider, for the length of a test."""

from contextlib import contextmanager
from unittest import mock

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


class Collected(SpanProcessor):
    def __init__(self):
        self.exporter = InMemorySpanExporter()
        self.started = []

    def on_start(self, span, parent_context=None):
        self.started.append(span.context.span_id)

    @property
    def all(self):
        """In the order in which they started. Each of them has to have ended."""
        ended = {span.context.span_id: span for span in self.exporter.get_finished_spans()}
        return [ended[number] for number in self.started]

    def named(self, start):
        return [span for span in self.all if span.name.startswith(start)]

    def tree(self, parent=None, depth=0):
        """A line for each span, with its error if it has one."""
        lines = []
        for span in self.all:
            if (span.parent and span.parent.span_id) == parent:
                error = span.attributes.get("error.type")
                assert span.status.is_ok == (error is None)
                lines.append("  " * depth + span.name + (f" !{error}" if error else ""))
                lines += self.tree(span.context.span_id, depth + 1)
        return lines

    @property
    def events(self):
        return {event.name: dict(event.attributes) for span in self.all for event in span.events}

    @property
    def text(self):
        return "".join(span.to_json() for span in self.all)


@contextmanager
def collecting(*processors, **options):
    provider = TracerProvider(shutdown_on_exit=False, **options)
    collected = Collected()
    for processor in (collected, SimpleSpanProcessor(collected.exporter), *processors):
        provider.add_span_processor(processor)
    with mock.patch.object(trace, "_TRACER_PROVIDER", provider):  # the public way works once in a process
        yield collected
    provider.shutdown()
