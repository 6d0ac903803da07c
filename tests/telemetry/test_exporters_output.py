"""What an OpenTelemetry exporter prints in the background is for the user, and not for the model."""

import subprocess
import sys

PROGRAM = """
import threading
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

trace.set_tracer_provider(provider := TracerProvider())
console = export.ConsoleSpanExporter(formatter=lambda span: span.name + "\\n")
provider.add_span_processor(export.BatchSpanProcessor(console, schedule_delay_millis=600_000))
flush = threading.Thread(target=provider.force_flush)
model = ScriptedModel([("python", {"code": "flush.start(); flush.join(); print('own')"}), "Done."])
print("told:", Agent(model=model, approval="never", namespace={"flush": flush}).run("Go.").messages[-2]["content"])
"""


def test_a_batch_that_is_printed_during_a_step_is_not_its_result():
    lines = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stdout.splitlines()
    assert lines[:2] == ["chat scripted model", "told: own"]
