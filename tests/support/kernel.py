"""A real kernel, spoken to as a front end speaks to it."""

import time
from dataclasses import dataclass, field

from jupyter_client.manager import start_new_kernel


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def news(message):
    """What a message tells a panel, if anything."""
    data = message["content"].get("data", {}) if message["msg_type"] == "comm_msg" else {}
    return data.get("content", {})


@dataclass
class Cell:
    id: str
    outputs: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    displays: dict = field(default_factory=dict)  # by their ids

    @property
    def printed(self):
        return "".join(output.text for output in self.outputs if output.output_type == "stream").strip()

    @property
    def error(self):
        """The tracebacks. That of a run which is not done leaves out its message where a person is watching."""
        errors = (output for output in self.outputs if output.output_type == "error")
        lines = ([f"{each.ename}: {each.evalue}"] if each.ename == "RunNotDone" else each.traceback for each in errors)
        return "\n".join(line for traceback in lines for line in traceback)

    @property
    def shown(self):
        """All its displays as one: the texts of each MIME type are joined."""
        data = {}
        for output in self.outputs:
            for mime, value in output.data.items() if output.output_type == "display_data" else ():
                data[mime] = f"{data[mime]}\n\n{value}" if mime in data and mime.startswith("text/") else value
        return data


class Kernel:
    def __init__(self, **options):
        self.manager, self.client = start_new_kernel(**options)
        self._cells = {}

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, source, cell_id=None, **metadata):
        return self.finish(self.start(source, cell_id, **metadata))

    def start(self, source, cell_id=None, **metadata):
        content = {"code": source, "silent": False, "allow_stdin": True, "stop_on_error": False}
        request = self.send("execute_request", content, metadata | ({"cellId": cell_id} if cell_id else {}))
        return self._cells.setdefault(request, Cell(request))

    def payload(self, source, cell_id=None):
        """Runs a cell, and returns it with the payloads of its reply."""
        cell = self.run(source, cell_id)
        while (reply := self.client.get_shell_msg(timeout=90))["parent_header"]["msg_id"] != cell.id:
            pass
        return cell, reply["content"].get("payload", [])

    def send(self, kind, content, metadata=None):
        message = self.client.session.msg(kind, content, metadata=metadata)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def click(self, cell, request):
        """Send what the cell's panel would."""
        comm_id = self.expect(cell, news)["content"]["comm_id"]
        self.send("comm_msg", {"comm_id": comm_id, "data": {"method": "custom", "content": request}})

    def finish(self, cell):
        self.expect(cell, lambda message: message["content"].get("execution_state") == "idle")
        return cell

    def expect(self, cell, wanted):
        """The first of the cell's messages that is wanted, waiting for it if need be."""
        looked_at = 0
        while True:
            for message in cell.messages[looked_at:]:
                if wanted(message):
                    return message
            looked_at = len(cell.messages)
            self._receive()

    def _receive(self):
        from nbformat import v4  # it takes a second to import, and most tests use no kernel

        message = self.client.get_iopub_msg(timeout=90)
        if cell := self._cells.get(message["parent_header"].get("msg_id")):
            cell.messages.append(message)
            if message["msg_type"] in ("stream", "display_data", "execute_result", "error"):
                cell.outputs.append(v4.output_from_msg(message))
                cell.displays[message["content"].get("transient", {}).get("display_id")] = cell.outputs[-1]
            elif message["msg_type"] == "update_display_data":
                content = message["content"]
                if updated := cell.displays.get(content["transient"]["display_id"]):
                    updated.update(data=content["data"], metadata=content["metadata"])
