"""A real PostgreSQL, and a small web API. Both listen on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import psycopg
import pytest

PASSWORD = "Vq7-tern-4Kx2"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, port):
        self.port = port
        self.source = f"postgresql://127.0.0.1:{port}/postgres"

    def url(self, driver="", user="analyst", password=PASSWORD):
        return f"postgresql{driver and '+' + driver}://{user}:{password}@127.0.0.1:{self.port}/postgres"

    def run(self, statements):
        """Returns the first value of the result, if there is one."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchone()[0] if cursor.description and cursor.rowcount else None

    def sessions(self, state):
        return self.run(f"select count(*) from pg_stat_activity where state like '{state}' and pid <> pg_backend_pid()")


@contextmanager
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (initdb or os.environ.get("CI")):
        pytest.skip("PostgreSQL is not installed")
    owner = "nobody" if os.geteuid() == 0 else None  # the server does not run as root
    server = Postgres(free_port())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)

        def control(program, *arguments):
            command = [Path(initdb).with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        control("initdb", "--no-sync", "--auth=password", "--username=analyst", "--pwfile=password", "--encoding=UTF8")
        options = f"-p {server.port} -h 127.0.0.1 -k {folder} -F -c max_locks_per_transaction=256"
        control("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield server
        finally:
            control("pg_ctl", "stop", "--mode=immediate")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # so connections stay open

    def answer(self):
        self.server.methods.append(self.command)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, _, elsewhere = self.path.partition("?to=")
        body = b"" if self.command == "HEAD" else b"up\n7\n"
        self.send_response(302 if elsewhere else 200)
        self.send_header("Location", unquote(elsewhere))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def web_api():
    """It lists the methods that arrive, and redirects a request that ends with `?to=` and an address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.methods = []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/metrics"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
