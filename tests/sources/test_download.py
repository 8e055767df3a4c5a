import gzip
import hashlib
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from knowstfm.data.download import cached_download, download
from knowstfm.data.retries import ServiceError, retry_after

DATA = b"a,b\n" * 600_000
MD5 = f"md5:{hashlib.md5(DATA).hexdigest()}"
FAULTS = {
    "cut off": (200, {"Content-Length": len(DATA)}, DATA[:1000]),
    "HTML page": (200, {}, b"\n<!DOCTYPE html><html>Down for maintenance</html>"),
    "empty": (200, {}, b""),
    "HTTP 503": (503, {}, b""),
    "cannot be reached": None,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(serve, waits, tmp_path, fault):
    server = serve(lambda _: DATA)
    server.script = [FAULTS[fault]]
    assert download(server.url, tmp_path / "new" / "kg.csv", MD5).read_bytes() == DATA
    assert len(waits) == 1
    assert server.requests[0].headers["User-Agent"].startswith("knowstfm/")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_named_and_keeps_the_old_file(serve, waits, tmp_path, fault):
    path = tmp_path / "kg.csv"
    path.write_text("old")
    with pytest.raises(ServiceError, match=f"{fault}.*save it as"):
        download(serve(lambda _: FAULTS[fault]).url, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(b"other", "md5 sum"), ((403, {}, b""), "403"), ((429, {"Retry-After": 86400}, b""), "wait 86400 s")],
)
def test_a_final_failure_is_not_retried(serve, waits, tmp_path, reply, cause):
    with pytest.raises(ServiceError, match=cause):
        download(serve(lambda _: reply).url, tmp_path / "kg.csv", MD5)
    assert not waits
    assert not list(tmp_path.iterdir())


def test_redirects_are_followed_and_the_cache_serves_the_second_call(serve):
    server = serve(lambda _: DATA)
    server.script = [(303, {"Location": "/storage"}, b"")]
    assert cached_download(server.url, "kg.csv", MD5) == cached_download(server.url, "kg.csv", MD5)
    assert [request.path for request in server.requests] == ["/", "/storage"]


@pytest.mark.parametrize(
    ("name", "layers_sent", "layers_kept"), [("a.csv.gz", 1, 1), ("a.csv.gz", 2, 1), ("a.csv", 1, 0)]
)
def test_a_content_encoding_is_taken_off_unless_it_is_the_files_own(serve, tmp_path, name, layers_sent, layers_kept):
    forms = [DATA, gzip.compress(DATA, mtime=0), gzip.compress(gzip.compress(DATA, mtime=0))]
    server = serve(lambda _: (200, {"content-encoding": "gzip"}, forms[layers_sent]))
    checksum = f"md5:{hashlib.md5(forms[layers_kept]).hexdigest()}"
    assert download(server.url, tmp_path / name, checksum).read_bytes() == forms[layers_kept]


def test_a_compressed_error_page_is_no_gzip_file(serve, waits, tmp_path):
    server = serve(lambda _: (200, {"Content-Encoding": "gzip"}, gzip.compress(b"<html>Down</html>")))
    with pytest.raises(ServiceError, match="HTML page"):
        download(server.url, tmp_path / "a.csv.gz")


def test_retry_after_may_be_a_date():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"Retry-After": later}) == pytest.approx(3600, abs=60)
    assert retry_after({"Retry-After": "soon"}) == 0


def test_a_killed_download_leaves_no_file_and_the_rerun_cleans_up(serve, tmp_path):
    killed = threading.Event()

    def stall(request):
        request.stream.write(b"HTTP/1.0 200 OK\r\n\r\n" + DATA[:1_500_000])
        killed.wait(60)

    server, path = serve(stall), tmp_path / "kg.csv"
    code = f"from knowstfm.data.download import download; download({server.url!r}, {str(path)!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not any(file.stat().st_size for file in tmp_path.iterdir()):
            time.sleep(0.02)
        process.kill()
    killed.set()
    (leftover,) = tmp_path.iterdir()
    assert leftover != path

    os.utime(leftover, (0, 0))
    server.answer = lambda _: DATA
    assert download(server.url, path, MD5).read_bytes() == DATA
    assert list(tmp_path.iterdir()) == [path]
