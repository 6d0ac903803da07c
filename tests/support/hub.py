"""A model hub on loopback. Its client reads the environment once, so only a child process can be pointed at it."""

import hashlib
import json
import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CONTENT = b"GGUF" + bytes(2_000_000)


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.status, self.asked = ["m-Q4_K_M.gguf", "m-Q8_0.gguf"], 200, []
        self.content = CONTENT
        self.damaged = False  # the last byte changes on its way
        self.hangs_up = False  # before a file's first byte
        self.flowing = threading.Event()  # while it is clear, a file stops halfway
        self.flowing.set()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "PYTEST_"))}
        self.env = inherited | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(home),
        }


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        hub, digest = self.server, hashlib.sha256(self.server.content).hexdigest()
        hub.asked.append(self.path)
        stored = {"size": len(hub.content), "oid": digest, "pointerSize": 1}
        listing = [{"type": "file", "path": name, "lfs": stored} | stored for name in hub.files]
        page = listing if "/tree/" in self.path and hub.status == 200 else {}
        body = hub.content if "/resolve/" in self.path else json.dumps(page).encode()
        self.send_response(hub.status)
        for name, value in {"Content-Length": len(body), "ETag": f'"{digest}"', "X-Repo-Commit": "a" * 40}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        hub, body = self.server, self.do_HEAD()
        if "/resolve/" not in self.path:
            self.wfile.write(body)
        elif not hub.hangs_up:
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2])
                hub.flowing.wait()
                self.wfile.write(body[len(body) // 2 : -1] + (b"!" if hub.damaged else body[-1:]))


@contextmanager
def serving(home):
    with Hub(home) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()
