"""Safetensors files with a JSON header. That format notices a file that is cut short, but not changed bytes."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from knowstfm.io.storage import atomic_path


def digest(tensors: dict[str, Tensor]) -> bytes:
    sha256 = hashlib.sha256()
    for name in sorted(tensors):
        cells = tensors[name].flatten()
        sha256.update(name.encode())
        sha256.update(cells.contiguous().view(torch.uint8).numpy().data if len(cells) else b"")
    return sha256.digest()


def write_tensors(
    path: str | PathLike[str],
    tensors: dict[str, Tensor],
    key: str,
    header: dict[str, Any],
    to_json: Callable[[Any], Any] | None = None,
) -> None:
    header = json.loads(json.dumps(header, default=to_json))
    with atomic_path(path) as scratch:  # safetensors' own writer would ignore the umask
        scratch.write_bytes(save(tensors, {key: json.dumps(header | {"sha256": _checksum(tensors, header)})}))


def read_json(path: str | PathLike[str], key: str) -> dict[str, Any] | None:
    """The header under `key`. None if the file has none, or is no whole safetensors file."""
    try:
        with safe_open(path, "pt") as file:
            return json.loads((file.metadata() or {})[key])
    except SafetensorError, KeyError, json.JSONDecodeError:
        return None


def read_tensors(path: str | PathLike[str], header: dict[str, Any]) -> dict[str, Tensor]:
    """The tensors, once they and the header have been checked against the header's checksum."""
    tensors = load_file(path)
    if header["format_version"] == 1:  # whose checksum was optional, and covered the tensors alone
        is_whole = header.get("sha256") in (None, digest(tensors).hex())
    else:
        is_whole = header.get("sha256") == _checksum(tensors, header)
    if not is_whole:
        raise ValueError(f"{path} is damaged: its bytes differ from those that were saved. Copy or make it again.")
    return tensors


@contextmanager
def required_keys(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}. Copy or make it again.") from None


def _checksum(tensors: dict[str, Tensor], header: dict[str, Any]) -> str:
    layout = {name: [str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()}
    described = json.dumps(header | {"sha256": layout}, sort_keys=True)
    return hashlib.sha256(digest(tensors) + described.encode()).hexdigest()
