"""Downloads that end in the whole, right file or in no file."""

import hashlib
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests
import urllib3
from tqdm import tqdm

from knowstfm.data.locations import cache_dir
from knowstfm.data.retries import Retries, ServiceError, TransientError, raise_status, user_agent
from knowstfm.io.storage import atomic_path

GZIP_START = b"\x1f\x8b"
GZIP_SUFFIXES = (".gz", ".tgz", ".bgz")


def download(url: str, path: str | PathLike[str], checksum: str | None = None, retries: Retries | None = None) -> Path:
    """Fetch `url` to `path`. `checksum` reads "md5:HEX" or "sha256:HEX". A failure leaves `path` as it was."""
    target, retries = Path(path), retries or Retries()
    algorithm, _, expected = (checksum or "sha256:").lower().partition(":")
    if algorithm not in ("md5", "sha256"):
        raise ValueError(f"checksum={checksum!r} names no algorithm. Write 'md5:HEX' or 'sha256:HEX'.")

    def attempt() -> None:
        with atomic_path(target) as scratch:
            found = _transfer(url, scratch, algorithm, retries.timeout, target.name)
            if expected and found != expected:
                raise ServiceError(f"its {algorithm} sum is {found}, not {expected}")

    try:
        retries.call(attempt)
    except ServiceError as error:
        raise ServiceError(
            f"Could not download {url}: {error}. Fetch it another way and save it as {target}."
        ) from None
    return target


def cached_download(url: str, name: str, checksum: str | None = None, retries: Retries | None = None) -> Path:
    """The file `name` in the user's cache, downloaded on first use."""
    path = cache_dir() / name
    return path if path.exists() else download(url, path, checksum, retries)


def download_openml(data_id: int, path: str | PathLike[str], **options: Any) -> Any:
    """scikit-learn's reply, with data frames. `path` is where a user should save the table if this fails."""
    from sklearn.datasets import fetch_openml

    try:
        # scikit-learn checks OpenML's MD5 and retries. Its cache could keep a bad reply, so it gets one to throw away.
        with TemporaryDirectory() as cache:
            return fetch_openml(data_id=data_id, as_frame=True, data_home=cache, **options)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"Could not download OpenML's data set {data_id}: {error}. Fetch it another way and save it as {path}."
        ) from error


def _transfer(url: str, path: Path, algorithm: str, timeout: int, name: str, decode: bool = True) -> str:
    """Write the body to `path` and give its digest. `name` is that of the file that it will become."""
    digest = hashlib.new(algorithm, usedforsecurity=False)
    headers = {"User-Agent": user_agent(), "Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=timeout) as reply, path.open("wb") as file:
            if reply.status_code != 200:
                raise_status("the server", reply.status_code, reply.headers)
            size = int(reply.headers.get("Content-Length", 0)) or None
            with tqdm(total=size, desc=name, unit="B", unit_scale=True, delay=2) as progress:
                for chunk in reply.raw.stream(1 << 20, decode_content=decode):
                    if not file.tell() and chunk.lstrip()[:9].lower().startswith((b"<!doctype", b"<html", b"<?xml")):
                        raise TransientError("the server sent an HTML page in place of the data")
                    if not file.tell() and decode and _unpacked_by_mistake(reply, chunk, name):
                        return _transfer(url, path, algorithm, timeout, name, decode=False)
                    digest.update(chunk)
                    progress.update(file.write(chunk))
            if not file.tell():
                raise TransientError("the server sent an empty file")
    except urllib3.exceptions.HTTPError as error:
        raise TransientError("the transfer was cut off") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise TransientError(f"the server cannot be reached ({type(error).__name__})") from error
    return digest.hexdigest()


def _unpacked_by_mistake(reply: requests.Response, start: bytes, name: str) -> bool:
    """Some servers declare a gzip file's own compression as that of the transfer, which decoding then takes off."""
    encoded = "gzip" in reply.headers.get("Content-Encoding", "").lower()
    return encoded and name.lower().endswith(GZIP_SUFFIXES) and not start.startswith(GZIP_START)
