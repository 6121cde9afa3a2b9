import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def webhook(jobterm):
    """A server on loopback with `url` and what it was `told`.

    It refuses paths with "broken", and keeps those with "stalled" waiting until `go_on` is set.
    It first gives the `refusals`, each a code and headers. `asked` has every post's path and time.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            told = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, time.monotonic()))
            if "stalled" in self.path:
                server.go_on.wait()
            if server.refusals:
                code, headers = server.refusals.pop(0)
            else:
                code, headers = 500 if "broken" in self.path else 200, {}
                server.told.append(told)
            self.send_response(code)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.told = f"http://127.0.0.1:{server.server_port}", []
        server.asked, server.refusals, server.go_on = [], [], threading.Event()
        jobterm.env["no_proxy"] = "127.0.0.1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()
