import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from knowstfm.data.genes import read_hgnc

HGNC = """hgnc_id\tsymbol\tname\tstatus\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
HGNC:3430\tERBB2\tx\tApproved\t"HER2|NEU"\tNGL\t2064\tENSG00000141736
HGNC:7758\tNEU1\tx\tApproved\t\tNEU\t4758\t
HGNC:11998\tTP53\tx\tApproved\tp53\t\t7157\tENSG00000141510
HGNC:6973\tMDM2\tx\tApproved\tTP53|SHARED\t\t4193\t
HGNC:7461\tMT-ND5\tx\tApproved\tND5|SHARED\t\t4540\t
HGNC:24892\tGOLM2\tx\tApproved\t\tCASC4\t113201\t
HGNC:1\tGONE\tx\tEntry Withdrawn\t\t\t\t
"""


@pytest.fixture(autouse=True)
def no_proxy_or_keys(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for key in ("GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.delenv(key, raising=False)


@pytest.fixture
def genes(tmp_path):
    (tmp_path / "hgnc.tsv").write_text(HGNC)
    return read_hgnc(tmp_path / "hgnc.tsv")


@dataclass
class Server:
    """Sends the scripted replies in order, and then whatever `answer(request)` gives.

    A reply is a body (bytes, or anything else as JSON) or a (status, headers, body) tuple.
    """

    url: str
    answer: object
    script: list = field(default_factory=list)
    requests: list = field(default_factory=list)


@pytest.fixture
def serve():
    started = []

    def start(answer=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                request = SimpleNamespace(path=self.path, headers=self.headers, body=sent, stream=self.wfile)
                server.requests.append(request)
                reply = server.script.pop(0) if server.script else server.answer(request)
                if reply is None:
                    return
                status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in (
                    {"Content-Type": "application/json", "Content-Length": len(body)} | headers
                ).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        started.append(http)
        server = Server(f"http://127.0.0.1:{http.server_port}", answer)
        return server

    yield start
    for http in started:
        http.shutdown()
        http.server_close()


@pytest.fixture
def waits(monkeypatch):
    """The waits between retries, recorded instead of slept."""
    recorded = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=recorded.append))
    return recorded
